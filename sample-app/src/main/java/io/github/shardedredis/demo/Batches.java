package io.github.shardedredis.demo;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

import org.springframework.core.task.SimpleAsyncTaskExecutor;

/**
 * Works through a range of indexes on many threads, under a progress bar.
 */
final class Batches {

	static final int THREADS = 64;

	private static final Duration FRAME = Duration.ofMillis(40);

	private static final int SIZE = 100;

	private final Terminal terminal;

	Batches(Terminal terminal) {
		this.terminal = terminal;
	}

	/**
	 * Does the work for all indexes below the total, until a batch fails. Either way, no
	 * batch is running any more when this ends.
	 * @return the seconds that it took
	 */
	double run(int total, Work work) {
		long start = System.nanoTime();
		AtomicInteger next = new AtomicInteger();
		AtomicInteger done = new AtomicInteger();
		Runnable worker = () -> {
			try {
				for (int from = next.getAndAdd(SIZE); from < total; from = next.getAndAdd(SIZE)) {
					int to = Math.min(total, from + SIZE);
					work.accept(from, to);
					done.addAndGet(to - from);
				}
			}
			finally {
				next.set(total);
			}
		};
		Executor threads = new SimpleAsyncTaskExecutor("demo-worker-");
		await(CompletableFuture.allOf(Stream.generate(() -> CompletableFuture.runAsync(worker, threads))
			.limit(THREADS)
			.toArray(CompletableFuture<?>[]::new)), () -> this.terminal.progress(done.get(), total));
		return secondsSince(start);
	}

	/** Draws frames until the work has ended, and throws what it threw. */
	static void await(CompletableFuture<?> work, Runnable frame) {
		while (!work.isDone()) {
			frame.run();
			LockSupport.parkNanos(FRAME.toNanos());
		}
		try {
			work.join();
		}
		catch (CompletionException ex) {
			throw (ex.getCause() instanceof RuntimeException cause) ? cause : ex;
		}
	}

	static double secondsSince(long nanoTime) {
		return (System.nanoTime() - nanoTime) / 1e9;
	}

	/**
	 * The work for the indexes from one up to another, which is left out.
	 */
	interface Work {

		void accept(int from, int to);

	}

}
