"""Writes the fixtures in this folder. Needs pyarrow, duckdb and pyspark.

Every file under sample/ holds the same rows, stored another way, and sample.txt lists them as SQL casts them to text.
"""
import datetime as dt
import glob
import os
import random
import shutil
import tempfile
import uuid
from decimal import Decimal, getcontext

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

os.chdir(os.path.dirname(os.path.abspath(__file__)))
os.makedirs("sample", exist_ok=True)
getcontext().prec = 50
rng = random.Random(1)


def maybe(make):
    return lambda: None if rng.random() < 0.2 else make()


def signed(bits):
    return lambda: rng.choice([-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, rng.randrange(-100, 100)])


def decimal(precision, scale):
    return lambda: Decimal(rng.choice([-1, 1]) * rng.randrange(1, 10 ** rng.randint(1, precision))).scaleb(-scale)


def several(make):
    return lambda: [make() for _ in range(rng.randrange(4))]


def word():
    return rng.choice(["", "mill", "millrace", "żółw", "weir-%d" % rng.randrange(1000)])


def quarter():
    return rng.randrange(-4000, 4000) / 4


def moment():
    return dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=rng.randrange(-10**15, 2 * 10**15))


def person():
    return {"name": maybe(word)(), "scores": maybe(several(maybe(signed(32))))()}


PERSON = pa.struct([("name", pa.string()), ("scores", pa.list_(pa.int32()))])
COLUMNS = [
    ("flag", pa.bool_(), lambda: rng.random() < 0.5),
    ("tiny", pa.int8(), signed(8)),
    ("small", pa.int16(), signed(16)),
    ("medium", pa.int32(), signed(32)),
    ("big", pa.int64(), signed(64)),
    ("single", pa.float32(), quarter),
    ("twice", pa.float64(), quarter),
    ("cents", pa.decimal128(7, 2), decimal(7, 2)),
    ("money", pa.decimal128(18, 4), decimal(18, 4)),
    ("vast", pa.decimal128(38, 10), decimal(38, 10)),
    ("word", pa.string(), word),
    ("blob", pa.binary(), lambda: word().encode()),
    ("day", pa.date32(), lambda: moment().date()),
    ("moment", pa.timestamp("us"), moment),
    ("dense", pa.list_(pa.field("element", pa.int32(), nullable=False)), several(signed(32))),
    ("grid", pa.list_(pa.list_(pa.string())), several(maybe(several(maybe(word))))),
    ("who", PERSON, person),
    ("crowd", pa.list_(pa.field("element", PERSON, nullable=False)), several(person)),
    ("index", pa.map_(pa.string(), PERSON), lambda: [(key, maybe(person)()) for key in "abc"[: rng.randrange(4)]]),
]
ROWS = [[i] + [maybe(make)() for _, _, make in COLUMNS] for i in range(40)]
SCHEMA = pa.schema([pa.field("id", pa.int32(), nullable=False)] + [(name, kind) for name, kind, _ in COLUMNS])
sample = pa.Table.from_pylist([dict(zip(SCHEMA.names, row)) for row in ROWS], SCHEMA)


def show(value, kind):
    if value is None:
        return "NULL"
    if pa.types.is_map(kind):
        return "{" + ", ".join(key + "=" + show(item, kind.item_type) for key, item in value) + "}"
    if pa.types.is_list(kind):
        return "[" + ", ".join(show(item, kind.value_type) for item in value) + "]"
    if pa.types.is_struct(kind):
        return "(" + ", ".join(show(value[field.name], field.type) for field in kind) + ")"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, dt.datetime):
        return value.isoformat(" ", "microseconds")
    return str(value)


with open("sample.txt", "w", encoding="utf-8") as out:
    for row in ROWS:
        print("|".join(show(value, field.type) for value, field in zip(row, SCHEMA)), file=out)


def arrow(name, table=sample, **options):
    pq.write_table(table, name + ".parquet", store_schema=False, write_statistics=False, **options)


SMALL_PAGES = dict(data_page_size=1, write_batch_size=13)
arrow("sample/arrow_plain", compression="none", use_dictionary=False, row_group_size=25)
arrow("sample/arrow_fallback", compression="snappy", dictionary_pagesize_limit=40, write_page_checksum=True, **SMALL_PAGES)
arrow("sample/arrow_int96", compression="gzip", use_deprecated_int96_timestamps=True, store_decimal_as_integer=True)
arrow("sample/arrow_lz4", compression="lz4", use_compliant_nested_type=False, data_page_version="2.0")
arrow("sample/arrow_split", compression="brotli", use_dictionary=False,
      use_byte_stream_split=["medium", "big", "single", "twice", "vast", "moment"])
arrow("sample/arrow_delta", compression="none", use_dictionary=False, data_page_version="2.0", **SMALL_PAGES,
      column_encoding={"flag": "RLE", "word": "DELTA_BYTE_ARRAY", "vast": "DELTA_BYTE_ARRAY", "blob": "DELTA_LENGTH_BYTE_ARRAY"}
      | {name: "DELTA_BINARY_PACKED" for name in ["id", "tiny", "medium", "big", "moment", "dense.list.element"]})
duckdb.sql("COPY sample TO 'sample/duckdb_v1.parquet'")
duckdb.sql("COPY sample TO 'sample/duckdb_v2.parquet' (PARQUET_VERSION V2, COMPRESSION zstd)")

arrow("odd_types", pa.table({
    "u8": pa.array([255, 0], pa.uint8()),
    "u32": pa.array([2**32 - 1, 7], pa.uint32()),
    "u64": pa.array([2**64 - 1, 7], pa.uint64()),
    "exact": pa.array([2**53 + 1, -(2**53)], pa.int64()),
    "half": pa.array([-1.5, 65504.0], pa.float32()).cast(pa.float16()),
    "uuid": pa.array([uuid.UUID(int=2**127 + 10).bytes, None], pa.uuid()),
    "fixed": pa.array([b"ab", b"\xffb"], pa.binary(2)),
    "split_rune": pa.array([b"a\xc5", b"\xbcb"]),
    "price": pa.array([Decimal("1.25"), Decimal("-300.00")], pa.decimal128(5, 2)),
    "huge": pa.array([Decimal(10**45), Decimal(-5)], pa.decimal256(50, 0)),
    "time_ms": pa.array([86399999, 0], pa.time32("ms")),
    "time_ns": pa.array([3723123456789, 86400 * 10**9], pa.time64("ns")),
    "wall_ms": pa.array([-1, 32503680000000], pa.timestamp("ms")),
    "wall_ns": pa.array([-1, 1719835200123456789], pa.timestamp("ns")),
    "instant": pa.array([1719835200000000, 2**63 - 1], pa.timestamp("us", "UTC")),
    "changeover": pa.array([dt.datetime(2024, 3, 31, 2, 30), dt.datetime(2024, 10, 27, 2, 30)], pa.timestamp("ms")),
    "day": pa.array([19782, 2**31 - 1], pa.date32()),
    "nothing": pa.nulls(2),
    "nothings": pa.array([[None], []], pa.list_(pa.null())),
    "lists": pa.array([[None, 1, 2], [3, None, 300, 400]], pa.list_(pa.int32())),
    "pair": pa.array([{"Left": 1, "right": 2}, None]),
    "twin": [1, 2],
    "TWIN": [3, 4],
}))

spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").config("spark.driver.host", "127.0.0.1") \
    .config("spark.driver.bindAddress", "127.0.0.1").config("spark.sql.session.timeZone", "UTC").getOrCreate()
frame = spark.createDataFrame(sample).coalesce(1)


def from_spark(name, **options):
    with tempfile.TemporaryDirectory() as folder:
        frame.write.options(**options).parquet(folder + "/out")
        shutil.copy(glob.glob(folder + "/out/*.parquet")[0], name + ".parquet")


from_spark("sample/spark_v2", **{"compression": "zstd", "parquet.writer.version": "v2"})
spark.conf.set("spark.sql.parquet.writeLegacyFormat", "true")
from_spark("sample/spark_legacy", compression="lz4")
