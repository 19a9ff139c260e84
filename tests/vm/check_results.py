"""Checks what `cases` left in the arm64 guest. `run` calls this; a plain pytest passes it by."""

import json
import statistics

import pytest

import harness

RESULTS = harness.ROOT / "build-vm" / "results"


class Case:
    """One run of drilltop in the guest, read by the host's."""

    def __init__(self, name, status=0):
        self.recording = RESULTS / f"{name}.drill"
        self.stderr = (RESULTS / f"{name}.err").read_text()
        assert int((RESULTS / f"{name}.status").read_text()) == status, self.stderr
        if status != 0:
            return
        self.info = self.query("info")
        assert self.info["complete"]
        start_ns = self.info["start_monotonic_ns"]
        lines = (RESULTS / f"{name}.out").read_text().splitlines()
        self.phases = {
            phase: ((int(from_ns) - start_ns) / 1e9, (int(to_ns) - start_ns) / 1e9)
            for phase, from_ns, to_ns in map(str.split, lines)
        }

    def query(self, command, *args):
        return harness.query(command, self.recording, *args)

    def event(self, name):
        return next(event for event in self.info["events"] if event["name"] == name)

    def window(self, phase):
        from_s, to_s = self.phases[phase]
        return "--from", f"{from_s:.6f}", "--to", f"{to_s:.6f}"

    def shares(self, *args):
        """Each row's share of the report's total."""
        report = self.query("report", *args)
        return {row["name"]: row["self"] / report["total"] for row in report["rows"] if row["self"]}

    def count_processes(self, name):
        return sum(row["name"] == name for row in self.query("report", "--by", "process")["rows"])

    def points(self, metric):
        return self.query("counters", "--metric", metric)["series"][0]["points"]

    def values(self, metric, phase):
        """Of the intervals that lie wholly within the phase."""
        from_s, to_s = self.phases[phase]
        points = self.points(metric)
        values = [
            value
            for (start_s, _), (end_s, value) in zip(points, points[1:])
            if from_s <= start_s and end_s <= to_s
        ]
        assert values
        return values


def test_cycles_come_from_the_pmu():
    event = Case("cycles").event("cpu")
    assert (event["source"], event["unit"], event["lost"]) == ("cycles", "cycles", 0)
    assert event["samples"] > 100


@pytest.mark.parametrize("phase", ["alpha", "beta", "gamma"])
def test_a_window_drills_down_to_its_function(phase):
    case = Case("cycles")
    assert case.shares(*case.window(phase))[f"spin_{phase}"] > 0.8


def test_stacks_reach_the_root_without_frame_pointers():
    folded = harness.run("export", Case("cycles").recording, "--format", "folded").stdout
    stacks = [line.rsplit(" ", 1)[0].split(";") for line in folded.splitlines()]
    spinning = [stack for stack in stacks if "spin_alpha" in stack]
    assert spinning
    for stack in spinning:
        assert stack[:2] == ["phases", "_start"]
        assert stack[stack.index("spin_alpha") - 1] == "main"


def test_instructions_are_sampled_and_weighed():
    case = Case("instructions")
    assert case.event("instructions")["samples"] > 100
    options = ("--event", "instructions", *case.window("beta"))
    assert case.shares(*options)["spin_beta"] > 0.8
    # With -icount shift=2, each instruction takes four cycles.
    cycles = case.query("report", *case.window("beta"))["total"]
    assert case.query("report", *options)["total"] == pytest.approx(cycles / 4, rel=0.15)


def test_an_event_that_the_cpu_lacks_is_refused():
    case = Case("missing-event", status=1)
    assert "cache-misses" in case.stderr
    assert (RESULTS / "missing-event.out").read_text() == ""
    assert not case.recording.exists()


def test_pressure_and_the_run_queue_follow_an_overload():
    case = Case("pressure")
    assert min(case.values("pressure.cpu", "idle")) < 10
    assert statistics.median(case.values("sched.run_queue", "idle")) == 0
    assert max(case.values("pressure.cpu", "alpha")) > 80
    assert max(case.values("sched.run_queue", "alpha")) >= 6
    assert max(case.values("pressure.memory.full", "alpha")) == 0
    assert "psi=1" not in case.stderr


def test_paranoid_0_allows_the_whole_system():
    case = Case("paranoid0")
    assert "spin_beta" in case.shares()
    assert case.count_processes("phases") == 2


@pytest.mark.parametrize("level", [1, 2])
def test_paranoid_1_and_2_allow_the_users_own_processes(level):
    case = Case(f"paranoid{level}")
    assert case.shares("--comm", "phases")["spin_beta"] > 0.7
    assert case.count_processes("phases") == 1
    assert "kernel.perf_event_paranoid=" in case.stderr


@pytest.mark.parametrize("level, with_kernel", [(1, True), (2, False)])
def test_a_users_command_has_kernel_samples_only_where_allowed(level, with_kernel):
    case = Case(f"paranoid{level}-command")
    assert case.shares(*case.window("gamma"))["spin_gamma"] > 0.8
    modules = case.shares("--by", "module")
    kernel_share = sum(share for name, share in modules.items() if "kernel" in name)
    assert (kernel_share > 0.05) == with_kernel


@pytest.mark.parametrize("name", ["paranoid3", "paranoid3-command"])
def test_paranoid_3_leaves_the_charts_and_names_the_cure(name):
    case = Case(name)
    assert sum(event["samples"] for event in case.info["events"]) == 0
    assert max(value or 0 for _, value in case.points("cpu.busy")) > 40
    assert case.stderr.count("kernel.perf_event_paranoid=") == 1


@pytest.mark.parametrize("name", ["cpu-returns", "cpu-arrives"])
def test_an_offline_cpu_has_a_gap_and_is_sampled_again(name):
    case = Case(name)
    assert set(case.values("cpu.1.busy", "idle")) == {None}
    assert all(0 <= value <= 100 for value in case.values("cpu.busy", "idle"))
    assert min(case.values("cpu.1.busy", "beta")) > 80
    assert case.shares("--cpu", 1, "--comm", "phases", *case.window("beta"))["spin_beta"] > 0.7


def test_a_cpu_is_sampled_before_it_leaves():
    case = Case("cpu-returns")
    assert case.shares("--cpu", 1, "--comm", "phases", *case.window("alpha"))["spin_alpha"] > 0.7


def test_clock_steps_leave_the_timeline_in_order():
    case = Case("clock-step")
    ends_s = [end_s for end_s, _ in case.points("cpu.busy")]
    assert all(0 < later - earlier < 2 for earlier, later in zip(ends_s, ends_s[1:]))
    assert case.phases["gamma"][1] <= case.info["duration_s"] < 30


@pytest.mark.parametrize("year, function", [(2041, "spin_beta"), (2021, "spin_gamma")])
def test_clock_times_stay_right_across_steps(year, function):
    window = ("--from", f"{year}-01-01T12:00:01Z", "--to", f"{year}-01-01T12:00:02Z")
    assert Case("clock-step").shares(*window)[function] > 0.8


# With -icount shift=2, an instruction takes 4 ns, and the cycle counter runs at 1 GHz.
CPI = 4


def test_the_pmu_is_charted_and_ipc_drills_into_instructions():
    case = Case("cycles")
    assert statistics.median(case.values("pmu.ipc", "alpha")) == pytest.approx(1 / CPI, abs=0.02)
    assert statistics.median(case.values("pmu.cycles", "alpha")) == pytest.approx(1e9, rel=0.05)
    metrics = {metric["name"]: metric["profile"] for metric in case.info["metrics"]}
    assert case.shares("--event", metrics["pmu.ipc"], *case.window("alpha"))["spin_alpha"] > 0.8
    assert metrics["pmu.ipc"] == "instructions"
    assert case.event("instructions")["samples"] < case.event("cpu")["samples"]
    assert "pmu.cache_misses" not in metrics and "cannot count: cache-misses" in case.stderr


def test_cpi_stands_beside_a_function():
    top = Case("instructions").query("report", "-e", "cpu,instructions")["rows"][0]
    assert top["ratio:cpu/instructions"] == pytest.approx(CPI, rel=0.15)


def test_events_that_take_turns_are_scaled_and_cpu_keeps_its_counter():
    case = Case("crowded")
    assert "takes turns" in case.stderr and "cpu takes turns" not in case.stderr
    # The workload shares its CPU with drilltop, so it runs or waits to for 1.5 s.
    cycles, queued_ns = (case.query("report", "-e", name)["total"] for name in ("cpu", "queued"))
    assert cycles + queued_ns == pytest.approx(1.5e9, rel=0.15)
    crowd = [event["name"] for event in case.info["events"] if "period" in event["name"]]
    totals = [case.query("report", "-e", name)["total"] for name in crowd]
    # Each rests on some 40 samples, so only their mean is close. Unscaled, it would be about half.
    assert statistics.mean(totals) == pytest.approx(cycles / CPI, rel=0.25)
    assert statistics.median(case.values("pmu.cycles", "alpha")) == pytest.approx(1e9, rel=0.1)


def test_where_every_counter_is_pinned_the_charts_have_gaps_and_it_is_said():
    case = Case("pinned")
    assert set(case.values("pmu.ipc", "alpha")) == {None}
    assert "counters are pinned" in case.stderr
    assert case.shares(*case.window("alpha"))["spin_alpha"] > 0.8


def test_two_free_counters_chart_and_sample_two_events_without_turns():
    case = Case("free2")
    assert "takes turns" not in case.stderr and "is not counted" not in case.stderr
    assert statistics.median(case.values("pmu.ipc", "alpha")) == pytest.approx(1 / CPI, abs=0.02)
    # The event has only about five samples here, and any of them may fall in the kernel.
    assert case.shares("--event", "instructions")["spin_alpha"] > 0.5
    assert doctor("free2")["pmu"] == "ok"


def test_one_free_counter_goes_to_cycles_and_the_rest_is_said():
    case = Case("free1")
    assert "takes turns" not in case.stderr
    assert "instructions is not counted: no counter is free" in case.stderr
    assert statistics.median(case.values("pmu.cycles", "alpha")) == pytest.approx(1e9, rel=0.05)
    assert case.shares()["spin_alpha"] > 0.8
    assert doctor("free1")["pmu"] == "limited"


def test_cycles_see_all_of_a_load_in_step_with_the_rate():
    case = Case("periodic")
    shares = case.shares()
    assert [shares.get(f"quarter_{n}", 0) for n in (1, 2, 3, 4)] == pytest.approx(
        [0.25] * 4, abs=0.1)
    cycles, queued_ns = (case.query("report", "-e", name)["total"] for name in ("cpu", "queued"))
    assert cycles + queued_ns == pytest.approx(4e9, rel=0.05)


def test_the_kernels_limit_on_sampling_is_put_back_unless_it_was_set_by_hand():
    during, after, by_hand = (int((RESULTS / name).read_text()) for name in
                              ("rate-limit.during", "rate-limit.after", "rate-limit-by-hand.after"))
    assert during < after == 100000
    assert by_hand == 250


def test_cache_misses_are_described_as_arm_counts_them():
    assert "L1D" in printed_events("events.out")["cache-misses"]["description"]


def test_no_pmu_leaves_what_a_set_names_and_the_cpu_has():
    case = Case("no-pmu")
    assert not [metric for metric in case.info["metrics"] if metric["name"].startswith("pmu.")]
    assert case.event("instructions") and "cannot sample: cache-references" in case.stderr


@pytest.mark.parametrize("name", ["cpu-returns", "cpu-arrives"])
def test_counting_follows_hotplug(name):
    # In real time, QEMU's cycle counter runs at 1 GHz on each online CPU, even an idle one.
    rates = [value for _, value in Case(name).points("pmu.cycles")]
    cpus = [value and round(value / 1e9) for value in rates]
    after_gap = cpus[::-1].index(None)
    assert 1 in cpus[:-after_gap]
    assert statistics.median(rates[-after_gap:]) == pytest.approx(2e9, rel=0.1)


def printed_events(file):
    return {event["name"]: event for event in json.loads((RESULTS / file).read_text())["events"]}


def test_stat_counts_on_the_pmu():
    events = printed_events("stat.err")
    assert events["cycles"]["count"] == pytest.approx(0.3e9, rel=0.15)
    assert events["instructions"]["ratio"] == pytest.approx(CPI, rel=0.02)
    assert events["cache-misses"]["status"] == "unsupported"


def test_stat_scales_events_that_take_turns():
    events = printed_events("stat-crowded.err")
    cycles = events.pop("cycles")["count"]
    assert all(event["running_percent"] < 95 for event in events.values())
    counts = [event["count"] for event in events.values()]
    assert counts == pytest.approx([cycles / CPI] * 9, rel=0.1)


@pytest.mark.parametrize("level, status, user_only", [
    (1, "counted", False), (2, "counted", True), (3, "denied", False)])
def test_stat_does_what_each_level_allows(level, status, user_only):
    cycles = printed_events(f"paranoid{level}-stat.err")["cycles"]
    assert (cycles["status"], cycles["user_only"]) == (status, user_only)


def test_events_tries_each_on_the_pmu():
    events = printed_events("events.out")
    assert (events["cycles"]["support"], events["cache-misses"]["opens"]) == ("samples", False)
    assert any(name.endswith("/inst_retired/") and events[name]["opens"] for name in events)


def test_heap_stacks_are_whole():
    known, odd = Case("heap-known"), Case("heap-odd")
    for case, function, size in (
        (known, "leak", 100000), (known, "recurse", 4444), (odd, "realigned", 77)
    ):
        report = case.query("report", "--event", "heap.allocated", "--function", function)
        assert (report["rows"][0]["name"], report["total"]) == (function, size)
        assert report["truncated"] == 0 and "main" in [row["name"] for row in report["rows"]]


def doctor(name):
    checks = json.loads((RESULTS / f"doctor-{name}.out").read_text())["checks"]
    return {check["name"]: check["status"] for check in checks}


def test_doctors_commands_turn_its_checks_good():
    names = "permissions", "pmu", "locked_memory", "sampling", "kernel_symbols"
    assert [[doctor(step)[name] for name in names] for step in
            ("root", "root-fixed", "denied", "allowed", "fixed")] == [
        ["ok", "ok", "ok", "ok", "missing"],
        ["ok", "ok", "ok", "ok", "ok"],
        ["missing", "untried", "untried", "untried", "missing"],
        ["ok", "ok", "limited", "ok", "missing"],
        ["ok", "ok", "ok", "ok", "ok"],
    ]
