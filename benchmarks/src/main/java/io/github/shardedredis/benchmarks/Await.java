package io.github.shardedredis.benchmarks;

import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

import org.springframework.util.Assert;

/**
 * Waits that end.
 */
final class Await {

	private Await() {
	}

	/**
	 * Returns the result of a blocking call, which is interrupted at the limit.
	 */
	static <T> T result(String what, Callable<T> call, Duration limit) {
		FutureTask<T> task = new FutureTask<>(call);
		new Thread(task).start();
		try {
			return task.get(limit.toSeconds(), TimeUnit.SECONDS);
		}
		catch (ExecutionException | InterruptedException | TimeoutException ex) {
			task.cancel(true);
			throw new IllegalStateException("Gave up waiting for " + what + ": " + ex, ex);
		}
	}

	static void until(String what, BooleanSupplier condition) {
		long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
		while (!condition.getAsBoolean()) {
			Assert.state(System.nanoTime() - deadline < 0, () -> "Waited 30 seconds for " + what);
			LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(5));
		}
	}

}
