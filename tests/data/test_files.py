import gzip
from fractions import Fraction

import pytest

from symid import DataError, evaluate
from symid.data import read_data


def counted(data, variables):
    data.refuse_gaps(variables)
    strata = data.strata(variables)
    values = [data.column(node).distinct[codes].tolist() for node, codes in strata.codes.items()]
    return dict(zip(zip(*values, strict=True), strata.weights.tolist(), strict=True))


@pytest.fixture
def load(tmp_path):
    def load(text, variables="XY", weights=None, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode())
        return counted(read_data(path, variables, weights=weights, **options), variables)

    return load


@pytest.mark.parametrize(
    "text",
    [
        "X,Y\na b,1.5\nc,2\nc,2.0",
        "\ufeffX,Y\r\n\r\na b,1.5\r\nc,2\r\nc,2\r\n,\r\n",
        "X,Y\ra b,1.5\rc,2\rc,+2\r",
        "sep=;\nX;Y\na b;1,5\nc;2\nc;2,0\n",
        "Y\tX\n1.5\ta b\n2\tc\n2\tc\n",
        ' X , Y \n "a b", "1,5" \n c , 2 \nc,2e0\n',
        'My study, 2020\n\n"",X,Y,"notes; more"\n1,a b,1.5,NA\n2,c,2,\n3,c,2,"x\ny"\n',
        "x,y\na\u00a0b,1.5\nc,2\nc,２",
        "X,Y,\na b,1.5\nc,2,\nc,2,,\n",
        "X,Y\n,\na b,1.5,\n\nc,2,\nc,2,\n",
        '"X" "Y"\n"1" "a b" 1.5\n"2" "c" 2\n"5" "c" 2\n',
        "X\tY\nann\ta b\t1.5\nbob\tc\t2\ncy\tc\t2\n",
        '"X","Y"\n"1","a b",1.5\n"2","c",2\n"3","c",2\n',
        "Of X and Y\nX;Y\na b;1,5\nc;2\nc;2\n",
    ],
)
def test_files_as_people_save_them(load, text):
    assert load(text) == {("a b", 1.5): 1, ("c", 2): 2}


def test_a_column_never_stands_in_for_another_node(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("x,Y,y\n0,1,2\n")
    assert counted(read_data(path, "XY"), "XY") == {(0, 1): 1}
    assert read_data(path, "Xx").absent == read_data(path, "X", hidden="x").absent == {"X"}


def test_weights_are_exact_and_add_up(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("X,Y,w\n0,a,0.1\n0,b,0.1\n0,b,0.1\n1,a,0\n2,a,0.7\n")
    found = evaluate("P(X)", path, weights="w", exact=True)
    assert found.to_numpy().tolist() == [Fraction(3, 10), 0, Fraction(7, 10)]


def test_kinds_of_state(load):
    assert list(load("A,B,C,D\nTRUE,None,2,Aa\nfalse,Low,3+,aa\n", "ABCD")) == [
        (False, "Low", "3+", "aa"),
        (True, "None", "2", "Aa"),
    ]


def test_declared_categories_are_read_as_written(load):
    text = "X,Y\n01,Male\n1,male\n1.5,male\nrare,male\n"
    assert {x for x, _ in load(text, categorical=["X", "Y"])} == {"01", "1", "1.5", "rare"}


@pytest.mark.parametrize("name", ["r_write_table.tsv", "r_write_table_empty.tsv"])
def test_row_names_as_r_writes_them(corpus, name):
    found = counted(read_data(corpus / "reported" / name, "XY"), "XY")
    assert found == {(0, 0): 1, (0, 1): 2, (1, 0): 1, (1, 1): 2}


@pytest.mark.parametrize(
    ("name", "gaps"),
    [
        ("stata_missing.csv", [1, 4]),
        ("excel_errors.csv", [1, 3]),
        ("empty_cells.csv", [1]),
    ],
)
def test_reported_gaps(corpus, name, gaps):
    data = read_data(corpus / "reported" / name, "XY")
    assert data.gaps("Y").nonzero()[0].tolist() == gaps
    assert len(data.column("Y").states) == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("X,Y\n", "no rows"),
        ("X,Yy\n0,1\n", "no column 'Y'; did you mean 'Yy'"),
        ("X,Y\n0,1\nTotal,\n", "line 3 is a row of totals"),
        ("X,Y\n0,1\n0,(2)\n", "line 3, column 'Y': .* not a plain number"),
        ("X,Y\n0,1.5\n0,about 2\n", "not a plain number"),
        ("X,Y\n0,1\nyes,1\n", "not a plain number"),
        ("X,Y,X\n0,1,0\n", "more than one column is called 'X'"),
        ("X,Y\n0,1\n\n0,\n", "line 4: the column 'Y' has missing"),
        ("X,Y\nNA,1\n", "line 2: the column 'X' has missing"),
        ("X,Y\n0,1\n0,None\n", "line 3: the column 'Y' has missing"),
        ("X,Y\n0,1\n,\n1,1\n", "line 3: the column 'X' has missing values in 1 of 3 rows"),
        ("X,Y\n0,1\n1,inf\n", "'inf' is not a plain number"),
        ("id,X,Y\n1,0,1\n2,1,1\nTotal,1,2\n", "line 4 is a row of totals"),
        ("X,Y,Z\n1,0,1,\n2,1,1,\n", "row name at its start or a stray delimiter"),
        ("X,Y\n0,1\n0,#DIV/0!\n", "missing"),
        ("X,Y\n0,1,5\n", "line 2: expected 2 cells, found 3"),
        ("X,Y\n0\n", "line 2: expected 2 cells, found 1"),
        ("X,Y\n0,1\nX,Y\n", "line 3 repeats the header"),
        ('X,Y\n0,"1\n0,1\n', "line 2: .*quotes"),
        ("X;Y\n0;1,234\n", "'1,234' may have a decimal mark or a thousands"),
        ("X;Y\n0;1.234\n", "'1.234' may have"),
        ("X;Y\n0;1,5\n0;1.5\n", "a comma and '1.5' a point"),
        ("X,Y\nMale,1\nmale,1\n", "line 3, column 'X': 'male' and 'Male'"),
        ("X,Y\n0,1e999\n", "too large"),
    ],
)
def test_refusals_name_the_cause(load, text, words):
    with pytest.raises(DataError, match=rf"data\.csv: .*{words}"):
        load(text)


@pytest.mark.parametrize(
    ("weight", "words"), [("-1", "negative"), ("many", "number"), ("", "missing"), ("0", "zero")]
)
def test_bad_weights(load, weight, words):
    with pytest.raises(DataError, match=words):
        load(f"X,Y,n\n0,1,{weight}\n", weights="n")


def test_gzip_reads_like_the_plain_file(load, tmp_path):
    text = "\ufeffX;Y\r\n0;1\r\n0;1\r\n1;1\r\n"
    path = tmp_path / "DATA.CSV.GZ"
    path.write_bytes(gzip.compress(text.encode()))
    assert counted(read_data(path, "XY"), "XY") == load(text)


@pytest.mark.parametrize("content", [b"X,Y\n0,1\n", gzip.compress(b"X,Y\n0,1\n" * 9, mtime=0)[:-9]])
def test_damaged_gzip_is_refused(tmp_path, content):
    path = tmp_path / "data.csv.gz"
    path.write_bytes(content)
    with pytest.raises(DataError, match="cannot unpack"):
        read_data(path, "XY")


def test_size_is_limited_before_and_after_unpacking(load, tmp_path, monkeypatch):
    monkeypatch.setattr("symid.data.csv_files.MAX_DATA_SIZE", 200)
    text = "X,Y\n" + "0,1\n" * 100
    path = tmp_path / "data.csv.gz"
    path.write_bytes(gzip.compress(text.encode()))
    for read in (lambda: load(text), lambda: read_data(path, "XY")):
        with pytest.raises(DataError, match="limited to 200 bytes"):
            read()


@pytest.mark.parametrize("gap", ['""', ""])
def test_a_missing_value_alone_in_its_row_is_not_dropped(load, gap):
    with pytest.raises(DataError, match=r"line 3.*missing"):
        load(f"X\n1\n{gap}\n0\n", "X")
