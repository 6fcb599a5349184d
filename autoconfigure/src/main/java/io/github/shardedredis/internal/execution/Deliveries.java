package io.github.shardedredis.internal.execution;

import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.IntFunction;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

import io.github.shardedredis.internal.shard.AsyncCall;
import io.github.shardedredis.internal.shard.Pacer;
import io.github.shardedredis.internal.shard.Workers;

/**
 * Runs the application's callbacks, away from the threads that do I/O. One thread runs
 * them in order, so a batch of replies costs one wake-up. If a callback holds that thread
 * up, it is left to it, and another thread takes over the rest.
 * <p>
 * With no callback to run, that thread does the I/O of a {@link LoneCommand}. It gives up
 * its turn first, so a silent shard holds up no callback.
 */
public final class Deliveries implements Executor {

	private static final Log logger = LogFactory.getLog(Deliveries.class);

	private static final int MAX_THREADS = 256;

	private static final long PATIENCE_MILLIS = 10;

	private final Queue<Runnable> queue = new ConcurrentLinkedQueue<>();

	private final AtomicInteger size = new AtomicInteger();

	/** The turn that may take callbacks from the queue, if one is under way. */
	private final AtomicReference<@Nullable Turn> current = new AtomicReference<>();

	private final LoneCommand lone = new LoneCommand();

	private final Pacer pacer = new Pacer();

	private final AtomicBoolean watching = new AtomicBoolean();

	/** A turn that finds no thread stands still, and so the watch replaces it. */
	private final Executor threads = new ThreadPoolExecutor(0, MAX_THREADS, 5, TimeUnit.SECONDS,
			new SynchronousQueue<>(), Workers.threads("replies-"), new ThreadPoolExecutor.DiscardPolicy());

	private final Executor watchThread = new ThreadPoolExecutor(0, 1, 5, TimeUnit.SECONDS, new LinkedTransferQueue<>(),
			Workers.threads("replies-watch-"));

	Deliveries() {
	}

	@Override
	public void execute(Runnable callback) {
		this.size.incrementAndGet();
		this.queue.add(callback);
		ensureTurn();
	}

	/** Sends the parts of one command, and neither waits nor throws. */
	void send(List<AsyncCall> parts, IntFunction<Consumer<@Nullable Object>> onReply) {
		for (int i = 0; i < parts.size(); i++) {
			parts.get(i).enqueue(this.pacer, onReply.apply(i));
		}
		if (isIdle() && this.lone.offer(parts)) {
			ensureTurn();
		}
		else {
			AsyncCall.delegate(parts);
		}
	}

	Pacer pacer() {
		return this.pacer;
	}

	@SuppressWarnings("ReferenceEquality")
	private boolean isIdle() {
		Turn turn = this.current.get();
		return (turn == null || turn.thread == Thread.currentThread()) && this.queue.isEmpty();
	}

	private boolean hasWork() {
		return !this.queue.isEmpty() || this.lone.isWaiting();
	}

	private void ensureTurn() {
		// The lone command's thread looks for callbacks when it is done.
		if (this.current.get() == null && !this.lone.isOnThisThread()) {
			replace(null);
		}
		ensureWatched();
	}

	private void ensureWatched() {
		if (!this.watching.get() && this.watching.compareAndSet(false, true)) {
			this.watchThread.execute(this::watch);
		}
	}

	int size() {
		return this.size.get();
	}

	private void replace(@Nullable Turn last) {
		Turn next = new Turn();
		if (this.current.compareAndSet(last, next)) {
			this.threads.execute(next);
		}
	}

	@SuppressWarnings("ReferenceEquality")
	private void watch() {
		do {
			Runnable head = this.queue.peek();
			Workers.pause(PATIENCE_MILLIS);
			this.lone.delegate();
			if (head != null && head == this.queue.peek()) {
				replace(this.current.get());
			}
			// Cleared before the last look, so that this or execute() sees the other.
			this.watching.set(false);
		}
		while (hasWork() && this.watching.compareAndSet(false, true));
	}

	private final class Turn implements Runnable {

		private volatile @Nullable Thread thread;

		@Override
		public void run() {
			this.thread = Thread.currentThread();
			AtomicReference<@Nullable Turn> current = Deliveries.this.current;
			do {
				while (current.get() == this && runNext()) {
					// One callback after another.
				}
				if (!current.compareAndSet(this, null)) {
					return;
				}
				Deliveries.this.lone.exchange();
			}
			while (hasWork() && current.compareAndSet(null, this));
		}

		private boolean runNext() {
			Runnable callback = Deliveries.this.queue.poll();
			if (callback == null) {
				return false;
			}
			Deliveries.this.size.decrementAndGet();
			Deliveries.this.lone.delegate();
			try {
				callback.run();
			}
			catch (RuntimeException ex) {
				logger.error("A subscriber threw an exception", ex);
			}
			return true;
		}

	}

}
