package io.github.shardedredis.internal.threads;

import java.time.Duration;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/**
 * The threads for a factory's background work: a {@link Scheduler}, and a pool. Each kind
 * of task keeps at most a few of them busy for each shard, and an idle one ends.
 */
public final class Workers implements Executor {

	private static final int IDLE_SECONDS = 5;

	private final Scheduler scheduler = new Scheduler(this);

	private volatile ExecutorService pool = newPool();

	private static ExecutorService newPool() {
		return new ThreadPoolExecutor(0, Integer.MAX_VALUE, IDLE_SECONDS, TimeUnit.SECONDS, new SynchronousQueue<>(),
				threads(""));
	}

	public static ThreadFactory threads(String prefix) {
		CustomizableThreadFactory threads = new CustomizableThreadFactory("sharded-redis-" + prefix);
		threads.setDaemon(true);
		return threads;
	}

	/** Starts a task at once, on a thread of its own. */
	@Override
	public void execute(Runnable task) {
		this.pool.execute(new Guarded(task));
	}

	/** Runs a task for all items at once, waits for all, and throws if one did. */
	public <T> void forEach(Collection<T> items, Consumer<T> task) {
		try {
			CompletableFuture
				.allOf(items.stream()
					.map((item) -> CompletableFuture.runAsync(() -> task.accept(item), this.pool))
					.toArray(CompletableFuture[]::new))
				.join();
		}
		catch (CompletionException ex) {
			throw (ex.getCause() instanceof RuntimeException cause) ? cause : ex;
		}
	}

	/**
	 * Runs a tick after each interval, whenever the factory runs. A tick must not wait,
	 * and leaves all I/O to a {@link BackgroundTask}.
	 */
	public Repetition repeat(Supplier<Duration> interval, Runnable tick) {
		Repetition repetition = new Repetition(interval, tick);
		this.scheduler.add(repetition);
		return repetition;
	}

	void submit(Runnable task) {
		this.scheduler.submit(task);
	}

	public void start() {
		if (this.pool.isShutdown()) {
			this.pool = newPool();
		}
		this.pool.execute(this.scheduler);
	}

	public void interrupt() {
		this.pool.shutdownNow();
	}

	public boolean isTerminated() {
		return this.pool.isTerminated();
	}

}
