package io.github.shardedredis.demo;

import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Turns Ctrl-C into a request to stop, and holds the JVM until the demo has cleaned up.
 * No thread is interrupted, since an abandoned write could land after the clean-up.
 */
final class Interruption implements AutoCloseable {

	private static final Duration CLEAN_UP_LIMIT = Duration.ofMinutes(2);

	private final CountDownLatch requested = new CountDownLatch(1);

	private final CountDownLatch finished = new CountDownLatch(1);

	Interruption() {
		Runtime.getRuntime().addShutdownHook(new Thread(() -> {
			this.requested.countDown();
			await(this.finished, CLEAN_UP_LIMIT);
		}, "demo-shutdown"));
	}

	/** Returns whether a stop was requested before the time was up. */
	boolean comesWithin(Duration time) {
		return await(this.requested, time);
	}

	void await() {
		await(this.requested, Duration.ofMillis(Long.MAX_VALUE));
	}

	/** Throws if a stop has been requested. */
	void check() {
		if (this.requested.getCount() == 0) {
			throw new CancellationException();
		}
	}

	private static boolean await(CountDownLatch latch, Duration time) {
		try {
			return latch.await(time.toMillis(), TimeUnit.MILLISECONDS);
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			return true;
		}
	}

	@Override
	public void close() {
		this.finished.countDown();
	}

}
