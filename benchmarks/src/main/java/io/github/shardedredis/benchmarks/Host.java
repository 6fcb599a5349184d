package io.github.shardedredis.benchmarks;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * The host of a virtual machine, which may give its cores to others for a while.
 */
final class Host {

	private static final Path STATISTICS = Path.of("/proc/stat");

	private static final int STEAL_COLUMN = 8;

	private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

	private static final double MAX_STOLEN_SHARE = 0.03;

	private static final int TRIES = 4;

	private Host() {
	}

	/**
	 * Repeats a measurement from which the host took CPU, whatever its result. Only Linux
	 * tells of that.
	 */
	static <T> T undisturbed(Supplier<T> measurement) {
		for (int tries = 1;; tries++) {
			long began = System.nanoTime();
			long stolenBefore = stolenNanos();
			T result = measurement.get();
			long available = (System.nanoTime() - began) * Runtime.getRuntime().availableProcessors();
			if (stolenNanos() - stolenBefore <= available * MAX_STOLEN_SHARE || tries == TRIES) {
				return result;
			}
		}
	}

	private static long stolenNanos() {
		try {
			return Files.exists(STATISTICS)
					? Long.parseLong(Files.readString(STATISTICS).split("\\s+", -1)[STEAL_COLUMN]) * TICK_NANOS : 0;
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

}
