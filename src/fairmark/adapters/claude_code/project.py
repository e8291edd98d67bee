"""Putting the kit into a project's .claude folder, and taking it out. A receipt there says what is Fairmark's."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec

from fairmark.adapters.claude_code.kit import HOOK_WORDS, Kit
from fairmark.adapters.claude_code.settings import Settings, replace
from fairmark.addresses import without_password
from fairmark.errors import InputError, NotFoundError
from fairmark.folders import digest


class _Receipt(msgspec.Struct):
    command: str = ""
    events: list[str] = []  # those that were given the hook
    files: dict[str, str] = {}  # each slash command's digest
    made: set[str] = set()  # the folders, files and keys that were not there before


class Project:
    """Both calls return remarks on what they left alone."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise NotFoundError("there is no such folder", "Give the project's root.", place=str(root))
        self.folder = root / ".claude"
        self._commands, self._settings_file = self.folder / "commands", self.folder / "settings.json"
        self._receipt_file = self.folder / "fairmark.json"
        self._settings, self._receipt = Settings(self._settings_file), self._read_receipt()

    @property
    def is_installed(self) -> bool:
        return self._receipt_file.exists()

    def install(self, kit: Kit) -> list[str]:
        for word in (kit.program, *kit.flags):
            _check_fit_to_commit(word)
        receipt = _Receipt(kit.how_to_run["command"], made=self._receipt.made | self._missing(kit))
        remarks = self._add_hooks(kit, receipt)
        commands = {name: text for name, text in kit.commands().items() if not self._is_users(name)}
        receipt.files = {name: digest(text) for name, text in commands.items()}

        self._commands.mkdir(parents=True, exist_ok=True)
        self._settings.save()
        replace(self._receipt_file, msgspec.json.format(msgspec.json.encode(receipt, order="sorted")).decode() + "\n")
        for name, text in commands.items():
            replace(self._commands / name, text)
        return remarks + self._kept_commands(kit.commands().keys() - commands.keys())

    def uninstall(self) -> list[str]:
        made, values = self._receipt.made, self._settings.values
        hooks = values.get("hooks", {})
        for event in self._receipt.events:
            _take_out(hooks.get(event, []), self._receipt.command)
        for holder, key in [*((hooks, event) for event in hooks), (values, "hooks")]:
            if key in made and not holder.get(key):
                holder.pop(key, None)
        if self._settings_file.name in made and not values:
            self._settings_file.unlink(missing_ok=True)
        elif self._settings_file.exists():
            self._settings.save()

        edited = set(filter(self._is_users, Kit().commands()))
        for name in Kit().commands().keys() - edited:
            (self._commands / name).unlink(missing_ok=True)
        self._receipt_file.unlink(missing_ok=True)
        for folder in (self._commands, self.folder):
            if folder.name in made:
                with suppress(OSError):  # it holds something else by now
                    folder.rmdir()
        return [_kept_hook(event) for event, groups in hooks.items() if _has_hook(groups)] + self._kept_commands(edited)

    def _add_hooks(self, kit: Kit, receipt: _Receipt) -> list[str]:
        hooks, remarks = self._settings.values.setdefault("hooks", {}), []
        for event, new_groups in kit.hooks().items():
            groups = hooks.setdefault(event, [])
            earlier = [each for each in _handlers(groups) if each.get("command") == self._receipt.command]
            if earlier and event in self._receipt.events:
                if self._receipt.command.startswith("& "):  # so the shell was named here, and not by the user
                    earlier[0].pop("shell", None)
                earlier[0].update(kit.how_to_run)
            elif _has_hook(groups):  # a second would spend a throttled agent's tokens twice
                remarks.append(_kept_hook(event))
                continue
            else:
                groups += new_groups
            receipt.events.append(event)
        return remarks

    def _missing(self, kit: Kit) -> set[str]:
        values = self._settings.values
        paths = {path.name for path in (self.folder, self._commands, self._settings_file) if not path.exists()}
        events = {event for event in kit.hooks() if event not in values.get("hooks", {})}
        return paths | events | ({"hooks"} - values.keys())

    def _is_users(self, name: str) -> bool:
        file = self._commands / name
        return file.exists() and digest(file.read_text("utf-8", "replace")) != self._receipt.files.get(name)

    def _kept_commands(self, names: set[str]) -> list[str]:
        return [f"Left {self._commands / name} alone: it is your own, or you changed it." for name in sorted(names)]

    def _read_receipt(self) -> _Receipt:
        try:
            return msgspec.json.decode(self._receipt_file.read_bytes(), type=_Receipt)
        except FileNotFoundError:
            return _Receipt()
        except ValueError as error:
            remedy = "Restore it, or delete it along with Fairmark's hooks and commands."
            raise InputError(f"it cannot be read ({error})", remedy, place=str(self._receipt_file)) from None


def _check_fit_to_commit(word: str) -> None:
    plain = unquote(word)
    if without_password(plain) != plain or re.match(r"https?://.*[@?#]", plain, re.IGNORECASE):
        remedy = "Leave out --store, and set FAIRMARK_STORE where Claude Code starts."
        raise InputError("the store's address may hold a secret, and the project's settings get committed", remedy)
    if not (word and word.isprintable()) or set(word) & set("$`"):
        cause = "a slash command cannot hold an empty name, or one with $, a backtick or a control character"
        raise InputError(cause, "Give another name, or set FAIRMARK_STORE where Claude Code starts.")


def _handlers(groups: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [handler for group in groups for handler in group.get("hooks", [])]


def _has_hook(groups: list[dict[str, Any]]) -> bool:
    commands = (str(handler.get("command")) for handler in _handlers(groups))
    return any("fairmark" in command and HOOK_WORDS in command for command in commands)


def _take_out(groups: list[dict[str, Any]], command: str) -> None:
    for group in groups:
        if ours := [handler for handler in group.get("hooks", []) if handler.get("command") == command]:
            group["hooks"].remove(ours[0])
            if not group["hooks"]:
                groups.remove(group)
            return


def _kept_hook(event: str) -> str:
    return f"Left Fairmark's hook on {event} alone: it is your own, or you changed it."
