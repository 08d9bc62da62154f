def essence(report):
    """What a run judged and found, without how long it took or where it was saved."""

    def untimed(counts):
        return {key: value for key, value in counts.items() if key != "seconds"}

    return {
        "complete": report["complete"],
        "summary": untimed(report["summary"]),
        "targets": [untimed(target) for target in report["targets"]],
        "coverage": report.get("coverage"),
        "findings": {finding["id"]: finding["count"] for finding in report["findings"]},
    }
