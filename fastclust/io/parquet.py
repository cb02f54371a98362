"""Parquet files, through pyarrow."""

from fastclust.io.options import ReadOptions
from fastclust.io.sheet import Sheet, from_frame
from fastclust.io.text import FilePath, gist, needs_formats_extra

MAX_CELLS = 2_000_000_000


def read_parquet(path: FilePath, options: ReadOptions) -> Sheet:
    with needs_formats_extra("Parquet"):
        import pyarrow
        import pyarrow.parquet

    with open(path, "rb") as file:
        try:
            parquet = pyarrow.parquet.ParquetFile(file)
            size = parquet.metadata.num_rows * parquet.metadata.num_columns
            nested = [column.name for column in parquet.schema_arrow if column.type.num_fields]
            frame = None
            if size <= MAX_CELLS and not nested:
                table = parquet.read()
                table.validate(full=True)
                frame = table.to_pandas()
        except (pyarrow.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"damaged, or not a Parquet file ({gist(error)})") from None
    if nested:
        raise ValueError(f"column {nested[0]!r} holds lists or records; give each value a column")
    if frame is None:
        raise ValueError(f"it claims {size:,} cells; the limit is {MAX_CELLS:,}")
    return from_frame(frame, options)
