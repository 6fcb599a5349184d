package io.github.shardedredis.benchmarks;

import org.jspecify.annotations.Nullable;

/**
 * Stops a measurement at the first wrong reply.
 */
final class Check {

	private Check() {
	}

	static void equal(Object expected, @Nullable Object actual) {
		if (!expected.equals(actual)) {
			throw new IllegalStateException("Wrong reply: expected %.200s but got %.200s".formatted(expected, actual));
		}
	}

}
