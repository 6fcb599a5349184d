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

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

import io.github.shardedredis.internal.shard.AsyncCall;
import io.github.shardedredis.internal.shard.Workers;

/**
 * Runs the application's callbacks, away from the threads that do I/O. One thread runs
 * them in order, so a batch of replies costs one wake-up. If a callback holds that thread
 * up, it is left to it, and another thread takes over the rest.
 * <p>
 * With no callback to run, that thread does a lone command's I/O, which saves two changes
 * of thread. It gives up its turn first, so a silent shard holds up no callback.
 */
public final class Deliveries implements Executor {

	private static final Log logger = LogFactory.getLog(Deliveries.class);

	private static final int MAX_THREADS = 256;

	private static final long PATIENCE_MILLIS = 10;

	private final Queue<Runnable> queue = new ConcurrentLinkedQueue<>();

	private final AtomicInteger size = new AtomicInteger();

	/** The turn that may take callbacks from the queue, if one is under way. */
	private final AtomicReference<@Nullable Turn> current = new AtomicReference<>();

	/** The command whose I/O the turn is to do when its callback returns. */
	private final AtomicReference<@Nullable List<AsyncCall>> lone = new AtomicReference<>();

	/** The thread that is doing such I/O. It looks for callbacks afterwards. */
	private final AtomicReference<@Nullable Thread> leader = new AtomicReference<>();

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
	void send(List<AsyncCall> parts, Gathering replies) {
		boolean alone = true;
		for (int i = 0; i < parts.size(); i++) {
			alone &= parts.get(i).enqueue(replies.part(i));
		}
		if (alone && isIdle() && this.lone.compareAndSet(null, parts)) {
			ensureTurn();
		}
		else {
			parts.forEach(AsyncCall::delegate);
		}
	}

	@SuppressWarnings("ReferenceEquality")
	private boolean isIdle() {
		Turn turn = this.current.get();
		return (turn == null || turn.thread == Thread.currentThread()) && this.queue.isEmpty()
				&& this.leader.get() == null;
	}

	private void delegateLone() {
		List<AsyncCall> parts = (this.lone.get() != null) ? this.lone.getAndSet(null) : null;
		if (parts != null) {
			parts.forEach(AsyncCall::delegate);
		}
	}

	private void leadLone() {
		if (!this.leader.compareAndSet(null, Thread.currentThread())) {
			delegateLone();
			return;
		}
		try {
			List<AsyncCall> parts = this.lone.getAndSet(null);
			if (parts != null) {
				parts.forEach(AsyncCall::write);
				parts.forEach(AsyncCall::read);
			}
		}
		finally {
			this.leader.set(null);
		}
	}

	private boolean hasWork() {
		return !this.queue.isEmpty() || this.lone.get() != null;
	}

	@SuppressWarnings("ReferenceEquality")
	private void ensureTurn() {
		if (this.current.get() == null && this.leader.get() != Thread.currentThread()) {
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
			delegateLone();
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
				leadLone();
			}
			while (hasWork() && current.compareAndSet(null, this));
		}

		private boolean runNext() {
			Runnable callback = Deliveries.this.queue.poll();
			if (callback == null) {
				return false;
			}
			Deliveries.this.size.decrementAndGet();
			delegateLone();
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
