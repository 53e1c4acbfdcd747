"""Extraction of weather.csv from the nycflights13 archive."""

import tarfile

from extract_weather import ARCHIVE_MEMBER, extract_weather
from tidbd.book.weather import WEATHER


def test_jfk_rows_are_copied_verbatim(tmp_path):
    header, *rows = WEATHER.read_text("utf-8").splitlines()[:4]
    table_lines = [f"origin,{header}", f"EWR,{rows[0]}", *(f"JFK,{row}" for row in rows)]
    table_path = tmp_path / "all_airports.csv"
    table_path.write_text("\n".join(table_lines))
    archive_path = tmp_path / "package.tar.gz"
    with tarfile.open(archive_path, "w:gz") as archive:
        archive.add(table_path, ARCHIVE_MEMBER)
    output_path = tmp_path / "weather.csv"
    extract_weather(archive_path, output_path)
    assert output_path.read_text().splitlines() == [header, *rows]
