"""What users do with a fit: list, explain, compare, annotate, clean and check."""

from functools import partial

import numpy as np

import farout as fo
from benchmarks.speed.columns import METHODS, polars_series, same_flags
from benchmarks.speed.race import Race, command, script

IQR = METHODS["iqr"]


def frame(rows=10**6, columns=10, seed=0):
    import polars as pl

    return pl.DataFrame(np.random.default_rng(seed).normal(50, 10, (columns, rows)).T, orient="row")


def fences(x):
    q1, q3 = x.quantile([0.25, 0.75], "linear")
    return q1, q3, q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1)


def findings():
    import polars as pl

    data = pl.DataFrame({"x": np.random.default_rng(0).lognormal(size=13_000_000)})

    def polars():
        _, q3, _, high = fences(data["x"])
        x = pl.col("x")
        reason = pl.format(f"{{}} is above the upper fence {high:.3g} (Q3 {q3:.3g})", x.round(2))
        found = data.lazy().with_row_index("position").filter(x > high).sort("x", descending=True)
        return found.with_columns(score=(x - q3) / (high - q3), reason=reason).collect()

    def agree(ours, theirs):
        return (ours["position"] == theirs["position"]).all()

    return Race(lambda: fo.find(data, IQR).findings, {"Polars": polars}, agree)


def annotate():
    import polars as pl

    data = frame()

    def polars():
        z = {f"{name}_z": (x - x.mean()) / x.std() for name in data.columns for x in [pl.col(name)]}
        top = pl.max_horizontal(pl.col(*z).abs())
        return data.lazy().with_columns(**z).with_columns(score=top, outlier=top > 3).collect()

    def agree(ours, theirs):
        return np.allclose(ours["score"], theirs["score"])

    return Race(lambda: fo.find(data, "zscore").annotate(), {"Polars": polars}, agree)


def clean():
    data = frame()

    def polars():
        return data.with_columns(x.clip(*fences(x)[2:]) for x in data)

    return Race(lambda: fo.find(data, IQR).clean("cap"), {"Polars": polars}, np.allclose)


def compare():
    data = frame()

    def polars():
        flags = [polars_series(method, data).to_numpy() for method in METHODS]
        return np.flatnonzero(np.any(flags, axis=0))

    def agree(ours, theirs):
        return np.array_equal(np.sort(ours["row"]) - 1, theirs)

    return Race(lambda: fo.compare(data, [*METHODS.values()]).table, {"Polars": polars}, agree)


def explain():
    """The nearest thing a peer has is R's `summary(lm)` as statsmodels prints it."""
    import statsmodels.api as sm

    data = frame(100_000).to_numpy(writable=True)
    data[:, -1] += data[:, 0]

    def statsmodels():
        fit = sm.OLS(data[:, -1], sm.add_constant(data[:, :-1])).fit()
        return str(fit.summary()), f"{fit.rsquared:.2f}"

    ours = partial(fo.find, data, "regression")
    return Race(lambda: ours().explain(), {"statsmodels": statsmodels}, lambda a, b: b[1][:3] in a)


def check():
    """The peer only applies fences; farout also tests for wild values, blanks and units."""
    old, new = frame(), frame(seed=1)
    limits, saved = fo.find(old, IQR).limits, {x.name: fences(x)[2:] for x in old}

    def polars():
        import polars as pl

        rules = [~pl.col(name).is_between(*both) for name, both in saved.items()]
        return new.lazy().select(pl.any_horizontal(rules)).collect().to_series()

    return Race(lambda: fo.check(new, limits).result.mask, {"Polars": polars}, same_flags)


def cleaner():
    from feature_engine.outliers import Winsorizer

    from farout.sklearn import Cleaner

    data = frame(columns=20).to_pandas()
    ours = Cleaner(IQR).set_output(transform="pandas")
    peer = Winsorizer(capping_method="iqr", tail="both", fold=1.5)
    peers = {"feature-engine": partial(peer.fit_transform, data)}
    return Race(partial(ours.fit_transform, data), peers, np.allclose)


def from_file(kind, rows):
    """Whole processes, from a file to the count of flagged rows."""
    data, path = frame(rows, 5), f"table.{kind}"
    data.to_pandas().to_excel(path, index=False) if kind == "xlsx" else data.write_parquet(path)
    read = f"read_{kind.replace('xlsx', 'excel')}({path!r}"
    engine = ', engine="openpyxl"' * (kind == "xlsx")
    pandas = f"""import pandas as pd
x = pd.{read}{engine}); q = x.quantile([0.25, 0.75]); a, b = q.iloc[0], q.iloc[1]
print(((x < a - 1.5 * (b - a)) | (x > b + 1.5 * (b - a))).sum().sum())"""
    polars = f"""import polars as pl
total = 0
for x in pl.{read}):
    a, b = x.quantile([0.25, 0.75], "linear")
    total += (~x.is_between(a - 1.5 * (b - a), b + 1.5 * (b - a))).sum()
print(total)"""
    return {"pandas": partial(script, pandas), "Polars": partial(script, polars)}, path


def command_line(kind, rows, peer):
    peers, path = from_file(kind, rows)

    def agree(ours, theirs):
        return ours.startswith(f"{int(theirs):,} outliers")

    ours = partial(command, "find", path, "-m", IQR)
    return Race(ours, {peer: peers[peer]}, agree, 2 if peer == "pandas" else 1)


JOBS = {
    "a million findings with reasons": findings,
    "annotate, 1e6 × 10": annotate,
    "clean by capping, 1e6 × 10": clean,
    "compare three methods, 1e6 × 10": compare,
    "explain a regression, 1e5 × 10": explain,
    "check, 1e6 × 10": check,
    "Cleaner, 1e6 × 20": cleaner,
    **{
        f"{label} to findings, beside {peer}": partial(command_line, kind, rows, peer)
        for label, kind, rows in (
            ("200 MB Parquet", "parquet", 5 * 10**6),
            ("5e4-row Excel", "xlsx", 50_000),
        )
        for peer in ("pandas", "Polars")
    },
}
