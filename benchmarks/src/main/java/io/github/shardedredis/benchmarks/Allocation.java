package io.github.shardedredis.benchmarks;

import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/**
 * Bytes allocated for one get, by all threads, when the caller's stack is as deep as in a
 * web application.
 */
final class Allocation {

	private static final int FRAMES = 100;

	private static final int CALLS = 5000;

	private Allocation() {
	}

	static void run(Bench bench) {
		List<Stage> stages = bench.deploy(Setup.STANDARD, List.of(Contender.OURS, Contender.TEMPLATES_JEDIS));
		stages.forEach((stage) -> bench.warmUp(stage, Workloads.get(Dataset.STANDARD), Load.of(1)));
		Map<Contender, Rounds<Double>> bytes = bench.alternate(stages, bench.settings().rounds(),
				(stage) -> stage.call((worker) -> bytesPerCall(worker.workload(), FRAMES)));
		Rounds<Double> ours = bytes.get(Contender.OURS);
		Rounds<Double> peer = bytes.get(Contender.TEMPLATES_JEDIS);
		if (ours != null && peer != null) {
			double ratio = ours.median(Double::doubleValue) / peer.median(Double::doubleValue);
			bench.report()
				.row(Section.ALLOCATION)
				.cell(Contender.OURS.label(), ours.describe(Double::doubleValue))
				.cell(Contender.TEMPLATES_JEDIS.label(), peer.describe(Double::doubleValue))
				.cell("Ratio", Format.ratio(ratio))
				.cell("Target", "0.5x or less")
				.met(ratio <= 0.5);
		}
	}

	private static double bytesPerCall(Workload workload, int frames) {
		if (frames > 0) {
			return bytesPerCall(workload, frames - 1);
		}
		RandomGenerator random = new SplittableRandom(0);
		long before = Jvm.allocatedBytes();
		for (int i = 0; i < CALLS; i++) {
			workload.call().accept(random);
		}
		return (double) (Jvm.allocatedBytes() - before) / CALLS;
	}

}
