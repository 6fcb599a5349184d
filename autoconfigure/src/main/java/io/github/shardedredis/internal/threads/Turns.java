package io.github.shardedredis.internal.threads;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Runs a few tasks at a time on a pool's threads, and lets the others wait their turn.
 * The JDK's own pool would need a queue that locks, which an event loop must not, or a
 * {@code LinkedTransferQueue}, whose idle consumers can spin for good on Java 17.
 */
public final class Turns implements Executor {

	private final Queue<Runnable> waiting = new ConcurrentLinkedQueue<>();

	private final AtomicInteger unfinished = new AtomicInteger();

	private final Executor pool;

	private final int atOnce;

	public Turns(Executor pool, int atOnce) {
		this.pool = pool;
		this.atOnce = atOnce;
	}

	/** The caller must bound the number of tasks. */
	@Override
	public void execute(Runnable task) {
		this.waiting.add(new Guarded(task));
		if (this.unfinished.getAndIncrement() < this.atOnce) {
			this.pool.execute(this::drain);
		}
	}

	public int waiting() {
		return Math.max(0, this.unfinished.get() - this.atOnce);
	}

	private void drain() {
		do {
			this.waiting.remove().run();
		}
		while (this.unfinished.decrementAndGet() >= this.atOnce);
	}

}
