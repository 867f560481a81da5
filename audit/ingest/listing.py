"""Resolution of a path, directory, glob or fsspec URL to a list of files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from functools import partial
from pathlib import Path, PurePosixPath

lazy import fsspec

from audit.errors import AuditError
from audit.ingest.files import InputFile, get_display_name, is_hidden
from audit.ingest.filesystems import (
    FileSystem,
    LocalFileSystem,
    RemoteFileSystem,
    join_path,
    make_changed_error,
)
from audit.ingest.redaction import call_with_redacted_errors

# The components of a glob that remain to be matched. An empty pattern matches every descendant.
type _Pattern = tuple[str, ...]

# By table format: the directory that holds its log, and a pattern that a file in it must match, if any.
_TABLE_MARKERS = {
    "a Delta": ("_delta_log", None),
    "a Hudi": (".hoodie", None),
    "an Iceberg": ("metadata", "*.metadata.json*"),
}
_TABLE_FILE_SUFFIXES = (".parquet", ".orc", ".avro")
_DATABASE_URL_PATTERN = re.compile(
    r"(sqlite|postgres(ql)?|mysql|mariadb|mssql|oracle|snowflake|redshift|bigquery)(\+\w+)?://"
)


def find_files(location: str) -> list[InputFile]:
    """Return the data files at `location`, sorted by name. Raise AuditError if there are none."""
    name = get_display_name(location)
    if _DATABASE_URL_PATTERN.match(location):
        raise AuditError(
            "Expected the path of a file, found a database URL. Put the URL in an environment variable, and "
            "set 'query' and 'url_env' (--url-env for `init`)."
        )

    def list_data_files() -> list[InputFile]:
        filesystem, files = _list_files(location)
        # The parent of a single URL may not be a directory at all, as with a signed HTTP link.
        if isinstance(filesystem, LocalFileSystem) or [file.name for file in files] != [name]:
            _reject_table_formats(filesystem, files, name)
        return files

    if files := call_with_redacted_errors(list_data_files, partial(_format_access_error, name)):
        return files
    raise AuditError(f"No file was found at {name if '://' in location else location}.")


def verify_files_unchanged(location: str, files: Sequence[InputFile]) -> None:
    """Raise AuditError unless `location` still has exactly `files`, in the same versions."""
    name = get_display_name(location)
    _, current_files = call_with_redacted_errors(
        partial(_list_files, location), partial(_format_access_error, name)
    )
    if current_files != list(files):
        raise make_changed_error(name)


def _format_access_error(name: str, error: Exception) -> str:
    if isinstance(error, ImportError):
        return f"{name}: install the fsspec package for this URL scheme, such as s3fs or gcsfs."
    return (
        f"{name} cannot be accessed ({type(error).__name__}). Check its location, your permissions, and "
        "the target of any symbolic link."
    )


def _list_files(location: str) -> tuple[FileSystem, list[InputFile]]:
    filesystem, root, pattern = _resolve_url(location) if "://" in location else _resolve_path(location)
    if pattern is None:
        return filesystem, [_create_input_file(filesystem, root, get_display_name(location))]
    files = _walk_directory(filesystem, root, "", {pattern}, ())
    return filesystem, _drop_duplicate_links(list(files))


def _resolve_path(location: str) -> tuple[FileSystem, str, _Pattern | None]:
    """Return the file system, and either a file and None, or a directory and the pattern below it."""
    path = Path(location)
    if path.is_file():
        return LocalFileSystem(), path.as_posix(), None
    # The longest existing prefix is literal, even if it contains glob characters.
    root = next(directory for directory in (path, *path.parents) if directory.is_dir())
    return LocalFileSystem(), root.as_posix(), path.relative_to(root).parts


def _resolve_url(url: str) -> tuple[FileSystem, str, _Pattern | None]:
    # fsspec reuses instances, and their cached listings, for the life of the process.
    options = {"skip_instance_cache": True}
    inner_protocols = [part.partition("://")[0] for part in url.split("::")[1:] if "://" in part]
    backend, path = fsspec.core.url_to_fs(url, **options, **{name: dict(options) for name in inner_protocols})
    if type(backend) is fsspec.get_filesystem_class("file"):
        return _resolve_path(path)
    if backend.isfile(path):
        return RemoteFileSystem(backend), path, None
    if backend.isdir(path):
        return RemoteFileSystem(backend), path, ()
    root = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
    return RemoteFileSystem(backend), root, PurePosixPath(path.removeprefix(root).lstrip("/")).parts


def _create_input_file(filesystem: FileSystem, path: str, name: str) -> InputFile:
    version = filesystem.get_version(path)
    real_path = filesystem.get_entry(path).real_path
    return InputFile(name, real_path, version, partial(filesystem.open_file, path, version))


def _walk_directory(
    filesystem: FileSystem,
    directory: str,
    relative_directory: str,
    patterns: set[_Pattern],
    ancestors: tuple[PurePosixPath, ...],
) -> Iterator[InputFile]:
    """Yield the files below `directory` that match one of `patterns`. `ancestors` are real paths."""
    try:
        names = filesystem.list_names(directory)
    except FileNotFoundError:
        if ancestors:
            raise
        return
    ancestors = ancestors or (filesystem.get_entry(directory).real_path,)
    for name in names:
        remaining = {suffix for pattern in patterns for suffix in _match_component(pattern, name)}
        if not remaining or is_hidden(name):
            continue
        path, relative_path = join_path(directory, name), join_path(relative_directory, name)
        try:
            entry = filesystem.get_entry(path)
            if entry.is_file and () in remaining:
                yield _create_input_file(filesystem, path, relative_path)
            # A link to a directory that contains it is a cycle.
            elif entry.is_directory and not any(real.is_relative_to(entry.real_path) for real in ancestors):
                yield from _walk_directory(
                    filesystem, path, relative_path, remaining, (*ancestors, entry.real_path)
                )
        except OSError as error:
            raise AuditError(_format_access_error(relative_path, error)) from None


def _match_component(pattern: _Pattern, name: str) -> list[_Pattern]:
    """Return each suffix of `pattern` that can remain after matching the path component `name`."""
    if not pattern:
        return [()]
    if pattern[0] == "**":
        return [pattern, *_match_component(pattern[1:], name)]
    return [pattern[1:]] if name == pattern[0] or fnmatch(name, pattern[0]) else []


def _drop_duplicate_links(files: list[InputFile]) -> list[InputFile]:
    """Keep one path to each file, and any other path that gives it different partition values."""
    paths_by_target: dict[PurePosixPath, list[InputFile]] = {}
    for file in sorted(files, key=lambda file: (-len(file.partition_values), file.name)):
        retained = paths_by_target.setdefault(file.real_path, [])
        if not any(file.partition_values.items() <= other.partition_values.items() for other in retained):
            retained.append(file)
    return sorted((file for paths in paths_by_target.values() for file in paths), key=lambda file: file.name)


def _reject_table_formats(filesystem: FileSystem, files: Sequence[InputFile], name: str) -> None:
    """Raise if any of `files` belongs to a table whose log, not its listing, defines the current rows."""
    data_files = [file for file in files if file.suffix in _TABLE_FILE_SUFFIXES]
    for directory in sorted({parent for file in data_files for parent in file.real_path.parents}):
        for table_format, (marker, pattern) in _TABLE_MARKERS.items():
            path = str(directory / marker)
            # A parent of the source may be inaccessible, or not a valid bucket name.
            with suppress(OSError, ValueError):
                if filesystem.is_directory(path) and (
                    not pattern or any(fnmatch(entry, pattern) for entry in filesystem.list_names(path))
                ):
                    raise AuditError(
                        f"{name} has files of {table_format} table, which include deleted and replaced "
                        "rows. Export the table's current version, or read it with 'query'."
                    )
