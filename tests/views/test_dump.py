import re

import pytest

import tfnb


def sorted_attrs(text):
    def sort(node):
        return "".join(sorted(re.split(r"(?m)^(?=  ATTR: )", node[0])))

    return re.sub(r"(?ms)^  ATTR: .*?(?=^END NODE)", sort, text)


def test_equals_the_recorded_dump_but_prints_each_line_once(reference):
    theirs = (reference / "every_attr.toco.txt").read_text().replace("two\nlines\n", "two\n")
    assert tfnb.dump(reference / "every_attr.pbtxt") == sorted_attrs(theirs)


@pytest.mark.parametrize(
    "path",
    [
        "consts_all_dtypes.pbtxt",
        "handwritten.pbtxt",
        "if_functions.pbtxt",
        "kws_lstm.pb",
        "lenet_train_queues.pbtxt",
        "mtcnn.pb",
        "quant_cnn.pb",
        "tfjs_mobilenet_stripped.pb",
    ],
)
def test_equals_real_toco(corpus, tf1, path):
    assert tfnb.dump(corpus / path) == sorted_attrs(tf1.ask("dump", corpus / path).decode())


GRAPH = tfnb.parse(r"""
    node { name: "n" op: "X" device: "/cpu:0"
      attr { key: "text" value { s: "a\nb\000\377" } }
      attr { key: "list" value { list { i: [1, 2] } } }
      attr { key: "rank" value { shape { unknown_rank: true } } }
      attr { key: "call" value { func { name: "f" } } }
      attr { key: "long" value { tensor { dtype: DT_INT64 int64_val: 9000000000 } } }
      attr { key: "flag" value { tensor { dtype: DT_BOOL bool_val: true } } }
      attr { key: "torn" value { tensor { dtype: DT_INT32 tensor_content: "\001\0\0\0\002" } } } }
    library { function { signature { name: "f" } node_def { name: "inner" op: "NoOp" } } }""")


def test_what_toco_aborts_on_or_garbles():
    text = tfnb.dump(GRAPH, "HELLO")
    assert text.startswith("\nBEGIN DUMP OF TENSORFLOW GRAPHDEF (HELLO)\n")
    assert "tensor_content: 5 bytes\n        tensor_content as ints: [ 1 ]" in text
    assert "STRING\n      a\n      b\\x00\\xff\n\n" in text


@pytest.mark.parametrize(
    "shown",
    ["LIST\n    int: 1\n", "unknown rank", "func: f", "9000000000", "[ true ]", "inner", "/cpu:0"],
)
def test_full_shows_what_toco_hides(shown):
    assert shown in tfnb.dump(GRAPH, full=True) and shown not in tfnb.dump(GRAPH)
