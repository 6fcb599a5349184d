package io.github.shardedredis.internal.threads;

import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * The threads that act for callers who do not wait. Unlike {@link Workers}, they are not
 * interrupted by a stop, since each caller is owed an outcome. They end as soon as they
 * have nothing to do then.
 */
public final class CallerThreads {

	private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(5);

	private final Set<ThreadPoolExecutor> pools = Collections.newSetFromMap(new WeakHashMap<>());

	private final Set<Thread> threads = Collections.newSetFromMap(new WeakHashMap<>());

	private long idleNanos = IDLE_NANOS;

	/**
	 * Returns a pool in which tasks wait their turn. Its user must bound their number.
	 */
	public Executor queueing(int size, ThreadFactory factory) {
		return new Turns(immediate(Integer.MAX_VALUE, factory), size);
	}

	/** Returns a pool that starts each task at once, or rejects it. */
	public synchronized Executor immediate(int maxSize, ThreadFactory factory) {
		ThreadPoolExecutor pool = new ThreadPoolExecutor(0, maxSize, this.idleNanos, TimeUnit.NANOSECONDS,
				new SynchronousQueue<>(), tracking(factory));

		this.pools.add(pool);
		return pool;
	}

	private ThreadFactory tracking(ThreadFactory factory) {
		return (task) -> track(factory.newThread(task));
	}

	private synchronized Thread track(Thread thread) {
		this.threads.add(thread);
		return thread;
	}

	public void start() {
		setIdleNanos(IDLE_NANOS);
	}

	public void stop() {
		setIdleNanos(1);
	}

	private synchronized void setIdleNanos(long nanos) {
		this.idleNanos = nanos;
		this.pools.forEach((pool) -> pool.setKeepAliveTime(nanos, TimeUnit.NANOSECONDS));
	}

	/** Leaves out the thread that asks, since a subscriber may stop the factory. */
	public synchronized boolean haveEnded() {
		return this.threads.stream().noneMatch((thread) -> thread.isAlive() && !thread.equals(Thread.currentThread()));
	}

}
