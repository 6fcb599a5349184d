package io.github.shardedredis.benchmarks;

import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

import org.springframework.util.Assert;

import io.github.shardedredis.benchmarks.HttpLoad.Outcome;
import io.github.shardedredis.test.RedisServer;

/**
 * The highest rate of requests at which the {@link WebApplication} holds its p99.
 */
final class WebComparison {

	private static final String TITLE = "web application, at a p99 of 20 ms";

	private static final Contender PEER = Contender.CLUSTER_LETTUCE;

	private static final double TARGET = 1.5;

	private static final double P99_LIMIT_MICROS = 20_000;

	private static final double LEAST_SHARE_OF_RATE = 0.95;

	private static final int HALVINGS = 5;

	// Tomcat, Spring MVC and Jackson are much more code to compile than other rows run.
	private static final int WARM_UP_FACTOR = 16;

	private static final int WARM_UP_REQUESTS = 4000;

	private static final int SLICE_FACTOR = 8;

	private final Stage stage;

	private final HttpLoad load;

	private final Duration slice;

	private double ceiling;

	private long sent;

	private WebComparison(Stage stage, Duration slice) {
		Address address = new Address(RedisServer.freePort());
		stage.restart();
		stage.run((worker) -> worker.startWebApplication(address));
		this.stage = stage;
		this.load = new HttpLoad(address);
		this.slice = slice;
	}

	static void run(Bench bench) {
		if (!Tool.isInstalled(HttpLoad.TOOL)) {
			bench.report().note("Not run: " + TITLE + ". It needs `" + HttpLoad.TOOL + "` on the PATH.");
			return;
		}
		Bench.Settings settings = bench.settings();
		List<Stage> stages = bench.deploy(Setup.of("web", Setup.SHARDS), List.of(Contender.OURS, PEER));
		Map<Contender, WebComparison> applications = new EnumMap<>(Contender.class);
		for (Stage stage : stages) {
			WebComparison application = new WebComparison(stage, settings.slice().multipliedBy(SLICE_FACTOR));
			application.warmUp(settings.warmUp().multipliedBy(WARM_UP_FACTOR));
			applications.put(stage.contender(), application);
		}
		report(bench.report(), bench.alternate(stages, settings.rounds(),
				(stage) -> Objects.requireNonNull(applications.get(stage.contender())).highestRate()));
	}

	// Many connections leave the compiler no CPU, but some code runs only under many.
	private void warmUp(Duration length) {
		long deadline = System.nanoTime() + length.toNanos();
		do {
			checked(this.load.flatOut(2, WARM_UP_REQUESTS));
			raiseCeiling();
			checked(this.load.atRate(this.ceiling * 0.75, this.slice.dividedBy(2)));
		}
		while (System.nanoTime() - deadline < 0);
	}

	private void raiseCeiling() {
		this.ceiling = Math.max(this.ceiling, checked(this.load.flatOut(128, WARM_UP_REQUESTS)).rate());
	}

	private Outcome checked(Outcome outcome) {
		this.sent += outcome.requests();
		this.stage.run((worker) -> Jvm.awaitIdle());
		long served = this.stage.call((worker) -> worker.webApplication().served());
		Assert.state(served == this.sent, () -> (this.sent - served) + " requests failed");
		return outcome;
	}

	/**
	 * Halves the range between no load and the most that the application can take.
	 */
	private Step highestRate() {
		// The machine may have been slow during the warm-up.
		raiseCeiling();
		Step highest = Step.NONE;
		double rate = this.ceiling / 2;
		for (int halving = 0; halving < HALVINGS; halving++) {
			Step step = measure(rate);
			if (!step.holds(rate) && step.compilationShare() > Worker.SETTLED_COMPILATION_SHARE) {
				step = measure(rate);
			}
			boolean held = step.holds(rate);
			highest = held ? step : highest;
			rate += (held ? 1 : -1) * this.ceiling / (4 << halving);
		}
		return highest;
	}

	private Step measure(double rate) {
		return Host.undisturbed(() -> offer(rate));
	}

	private Step offer(double rate) {
		long cpuBefore = this.stage.call((worker) -> Jvm.cpuNanos());
		long compilationBefore = this.stage.call((worker) -> Jvm.compilationMillis());
		Outcome outcome = this.load.atRate(rate, this.slice);
		long cpu = this.stage.call((worker) -> Jvm.cpuNanos()) - cpuBefore;
		long compilation = this.stage.call((worker) -> Jvm.compilationMillis()) - compilationBefore;
		checked(outcome);
		Step step = new Step(outcome.rate(), outcome.p99Micros(), cpu / 1e3 / outcome.requests(),
				(double) compilation / this.slice.toMillis());
		System.out.printf("  %-27s %6s of %6s requests/s   p99 %8s   CPU %8s a request   JIT %4s%n",
				this.stage.contender().label(), Format.amount(step.rate()), Format.amount(rate),
				Format.micros(step.p99Micros()), Format.micros(step.cpuMicros()),
				Format.percent(step.compilationShare()));
		return step;
	}

	private static void report(Report report, Map<Contender, Rounds<Step>> results) {
		results.forEach((contender, steps) -> {
			Report.Row row = report.row(Section.WEB).cell("On", contender.label());
			double rate = steps.median(Step::rate);
			if (rate == 0) {
				row.cell("Requests/s", "none");
				return;
			}
			row.cell("Requests/s", steps.describe(Step::rate))
				.cell("p99", Format.micros(steps.median(Step::p99Micros)))
				.cell("CPU a request", Format.micros(steps.median(Step::cpuMicros)));
			Rounds<Step> peer = results.get(PEER);
			if (contender != PEER && peer != null && peer.median(Step::rate) > 0) {
				double ratio = rate / peer.median(Step::rate);
				row.cell("Ratio", Format.ratio(ratio)).cell("Target", Format.target(TARGET)).met(ratio >= TARGET);
				report.bar(new Chart.Bar(TITLE, PEER.label(), ratio, TARGET, ratio >= TARGET));
			}
		});
	}

	/**
	 * How the application did at one rate.
	 */
	private record Step(double rate, double p99Micros, double cpuMicros, double compilationShare) {

		static final Step NONE = new Step(0, 0, 0, 0);

		boolean holds(double offeredRate) {
			return this.p99Micros <= P99_LIMIT_MICROS && this.rate >= offeredRate * LEAST_SHARE_OF_RATE;
		}

	}

}
