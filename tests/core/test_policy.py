import msgspec
import pytest

from fairmark import Fleet, InputError
from fairmark.model.policy import Policy, Trust
from fairmark.policy_files import load_policy, policy_from_toml, to_toml

DOCUMENT = '# Café\npreset = "classic"\n\n[trust]\nstart = 60\n'


@pytest.mark.parametrize("preset", ["default", "classic"])
def test_a_printed_policy_reads_back_the_same(preset):
    assert policy_from_toml(to_toml(load_policy(preset)).encode()) == load_policy(preset)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_document_is_laid_over_its_preset_however_it_was_saved(tmp_path, encoding, newline):
    file = tmp_path / "policy.toml"
    file.write_text(DOCUMENT, encoding=encoding, newline=newline)
    classic = load_policy("classic")
    assert load_policy(file) == msgspec.structs.replace(classic, trust=msgspec.structs.replace(classic.trust, start=60))


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ("[trust]\nstrat = 1", "'trust.strat' is not a known field. Did you mean 'start'"),
        ("[turst]", "Did you mean 'trust'"),
        ("[trust]\nstart = 101", "trust.start cannot be 101. Give a number from 0 to 100"),
        ("[trust]\nstart = nan", "trust.start cannot be nan"),
        ("[trust]\nstart = '60'", "trust.start cannot be '60'"),
        ("[trust]\nneutral_from = 95", "out of order"),
        ("preset = 'classic'\ntrust = 1", "trust cannot be 1"),
        ("preset = 'strict'", "one of classic, default"),
        ("[discipline]\nlasts_hours = [1, 2]", "a list of 4"),
        ("[discipline]\nlasts_hours = [1, 2, -4, 8]", "discipline.lasts_hours[2] cannot be -4. Give hours"),
        ("[[appeals.seats]]\nrole = 'peer'\nnmes = []", "'appeals.seats[0].nmes' is not a known field. Did you mean"),
        ("[[appeals.seats]]", "appeals.seats[0].role is missing. Give one of"),
        ("\n[trust", "not valid TOML"),
        (" \n", "empty"),
        pytest.param("a = " + "[" * 5000, "deeper than the limit of 64", id="deep"),
        pytest.param("#" * 1_000_001, "1 MB", id="large"),
    ],
)
def test_a_bad_document_is_refused_by_file_key_and_remedy_and_makes_no_store(tmp_path, document, message):
    file = tmp_path / "policy.toml"
    file.write_text(document)
    with pytest.raises(InputError) as refusal:
        Fleet(tmp_path / "fleet.db", policy=file)
    assert message in str(refusal.value)
    assert refusal.value.place == str(file)
    assert list(tmp_path.iterdir()) == [file]


def test_a_misspelt_preset_lists_the_real_ones():
    with pytest.raises(InputError, match="default, classic"):
        load_policy("clasic")


def test_a_policy_built_in_code_is_checked_too():
    with pytest.raises(InputError, match=r"trust\.start"):
        load_policy(Policy(trust=Trust(start=-1)))


def test_a_change_of_policy_is_on_the_record_and_leaves_the_mode(fleet):
    fleet.configure(mode="shadow")
    settings = fleet.configure(policy={"trust": {"start": 60}}, reason="a warmer welcome", actor="on-call")
    assert (settings.mode, fleet.register("coder").trust) == ("shadow", 60)
    assert fleet.log(kinds=["policy_set"])[-1].actor == "on-call"
    assert fleet.configure(policy=settings.policy) == settings
