package io.github.shardedredis.benchmarks;

import java.io.Serializable;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;

import org.jspecify.annotations.Nullable;

/**
 * What the threads of a measurement do.
 *
 * @param call the timed call, which checks its reply
 * @param beforeEach what must precede each call, untimed
 * @param background what one more thread does a hundred times a second, untimed
 */
record Workload(Consumer<RandomGenerator> call, @Nullable Runnable beforeEach, @Nullable Runnable background) {

	static Workload of(Consumer<RandomGenerator> call) {
		return new Workload(call, null, null);
	}

	/**
	 * Writes a workload's data and returns it. It is sent to the contender's JVM.
	 */
	@FunctionalInterface
	interface Factory extends Serializable {

		Workload prepare(Client client);

	}

}
