package io.github.shardedredis.internal.threads;

import java.util.function.BooleanSupplier;

/**
 * Waits that end early when their thread is told to stop.
 */
public final class Waits {

	private Waits() {
	}

	/** Sleeps, and returns false at once if the thread is told to stop. */
	public static boolean pause(long millis) {
		try {
			Thread.sleep(millis);
			return true;
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			return false;
		}
	}

	/** Looks again after each pause, and returns whether the condition came to hold. */
	public static boolean until(BooleanSupplier condition, long limitNanos, long pauseMillis) {
		long start = System.nanoTime();
		while (!condition.getAsBoolean()) {
			if (System.nanoTime() - start >= limitNanos || !pause(pauseMillis)) {
				return false;
			}
		}
		return true;
	}

}
