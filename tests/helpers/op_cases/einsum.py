from tests.helpers.op_cases import Case, sample

FORMS = [
    ("ij,jk->ik", (2, 3), (3, 4)),
    ("abc,cde->abde", (2, 3, 4), (4, 2, 5)),
    ("aecd,abcd->acbe", (2, 3, 4, 5), (2, 6, 4, 5)),
    ("acbe,aecd->abcd", (2, 4, 6, 3), (2, 3, 4, 5)),
    ("abcd,cde->abe", (2, 3, 4, 5), (4, 5, 2)),
    ("...ij,...jk->...ik", (2, 1, 2, 3), (4, 3, 2)),
    ("i...j,jk->k...i", (2, 5, 3), (3, 4)),
    ("...i,...i->...", (3,), (2, 3)),
    ("...i,i->", (3,), (3,)),
    ("i,j->ji", (2,), (3,)),
    ("ij,ij->ij", (2, 3), (2, 3)),
    ("ab,cd->", (2, 3), (4, 2)),
    ("iij,jkk->ik", (2, 2, 3), (3, 4, 4)),
    (",i->i", (), (3,)),
    ("ij,jk->ik", (2, 0), (0, 3)),
    ("bij,bjk->bik", (0, 2, 3), (0, 3, 2)),
    ("ij,j->ii", (2, 3), (3,)),
    ("ijk->kij", (2, 3, 4)),
    ("ii->", (3, 3)),
    ("...ii->...i", (2, 3, 3)),
    ("ij->iji", (2, 3)),
    ("->", ()),
]
REFUSED = [
    ("ij,jk->ik", (2, 3), (1, 4)),
    ("ij,jk->iz", (2, 3), (3, 4)),
    ("ij,jk", (2, 3), (3, 4)),
    ("ij->i", (2, 3, 4)),
    ("...j->j", (2, 3)),
]


def cases(random):
    for equation, *shapes in FORMS:
        for dtype in ("float32", "int32"):
            yield Case("Einsum", [sample(random, s, dtype) for s in shapes], equation=equation)
    for dtype in ("float16", "float64", "complex64"):
        yield Case("Einsum", list(sample(random, (2, 3, 3), dtype)), equation="ij,kj->ik")
    for equation, *shapes in REFUSED:
        yield Case("Einsum", [sample(random, s) for s in shapes], equation=equation, fails=True)
