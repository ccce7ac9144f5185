"""Shows times side by side. `times` maps (peer, case, shape) to microseconds."""

from statistics import geometric_mean

import cases

OURS = ("weft", "weft_graph")


def peers_in(times):
    return list(dict.fromkeys(peer for peer, _, _ in times if peer not in OURS))


def ratios(times, peer):
    """The peer's time over weft's for each cell. A replayed peer meets weft replayed."""
    ours = "weft_graph" if peer.endswith("_graph") else "weft"
    return {
        (case, shape): times[peer, cases.peer_case(case), shape] / time
        for (who, case, shape), time in times.items()
        if who == ours and (peer, cases.peer_case(case), shape) in times
    }


def table(times, groups=(("board", cases.BOARD), ("extra", cases.EXTRA))):
    ours = [who for who in OURS if any(key[0] == who for key in times)]
    against = {peer: ratios(times, peer) for peer in peers_in(times)}
    cells = dict.fromkeys((case, shape) for who, case, shape in times if who in ours or not ours)
    rows = [["case", "shape", *ours, *against]]
    for cell in cells:
        row = list(cell)
        for who in rows[0][2:]:
            time = times.get((who, cell[0] if who in OURS else cases.peer_case(cell[0]), cell[1]))
            ratio = against.get(who, {}).get(cell)
            row.append("" if time is None else f"{time:.1f}" + ("" if ratio is None else f" ({ratio:.2f})"))
        rows.append(row)
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["Microseconds per call, and in brackets the peer's time over weft's."]
    for row in rows:
        fields = [text.ljust(width) if i < 2 else text.rjust(width) for i, (text, width) in enumerate(zip(row, widths))]
        lines.append("  ".join(fields))
    lines.append("")
    for title, group in groups:
        for peer, every in against.items():
            if chosen := {cell: ratio for cell, ratio in every.items() if cell[0] in group}:
                worst = min(chosen, key=chosen.get)
                lines.append(f"{title}, {peer} / weft: geometric mean {geometric_mean(chosen.values()):.2f} over "
                             f"{len(chosen)} cells, worst {chosen[worst]:.2f} ({', '.join(worst)})")
    return "\n".join(lines)


def draw(times, path):
    """A row for each case and a mark for each peer: the geometric mean over the shapes."""
    import matplotlib

    matplotlib.use("Agg")
    from matplotlib import pyplot, ticker

    names = list(dict.fromkeys(case for who, case, _ in times if who == "weft"))
    figure, axes = pyplot.subplots(figsize=(8, 1.5 + 0.3 * len(names)), layout="constrained")
    for index, peer in enumerate(peers_in(times)):
        every = ratios(times, peer)
        found = {row: [ratio for (case, _), ratio in every.items() if case == name] for row, name in enumerate(names)}
        means = {row: geometric_mean(values) for row, values in found.items() if values}
        axes.scatter(list(means.values()), list(means), label=peer, marker="osD^vPX"[index % 7], zorder=2)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    axes.set_xlabel("peer's time / weft's (right of the line, weft is faster)")
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.grid(color="0.9")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=150)
