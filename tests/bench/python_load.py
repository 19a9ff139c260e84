"""A real Python load of JSON, zlib and SQLite. Usage: python_load.py SECONDS"""

import json
import sqlite3
import sys
import time
import zlib


def main(seconds: float) -> None:
    database = sqlite3.connect(":memory:")
    database.execute("create table items (id integer primary key, name text, body blob)")
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for i in range(300):
            item = {"id": i, "name": f"item {i}", "values": [j * i / 7 for j in range(40)]}
            body = zlib.compress(json.dumps(item).encode())
            database.execute("replace into items values (?, ?, ?)", (i, item["name"], body))
        for (body,) in database.execute("select body from items order by name"):
            json.loads(zlib.decompress(body))


main(float(sys.argv[1]))
