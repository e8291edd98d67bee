from cli.conftest import empty_folder, fairmark  # noqa: F401
