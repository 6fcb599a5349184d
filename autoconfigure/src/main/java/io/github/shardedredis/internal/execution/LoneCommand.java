package io.github.shardedredis.internal.execution;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;

import org.jspecify.annotations.Nullable;

import io.github.shardedredis.internal.shard.AsyncCall;

/**
 * Holds the one command whose I/O a thread of {@link Deliveries} does by itself, which
 * saves two changes of thread. There is one such thread at most, so silent shards cannot
 * use them up.
 */
final class LoneCommand {

	private final AtomicReference<@Nullable List<AsyncCall>> waiting = new AtomicReference<>();

	private final AtomicReference<@Nullable Thread> thread = new AtomicReference<>();

	/** Takes a command's queued parts, if it has their sockets to itself. */
	boolean offer(List<AsyncCall> parts) {
		return this.thread.get() == null && parts.stream().allMatch(AsyncCall::isAlone)
				&& this.waiting.compareAndSet(null, parts);
	}

	boolean isWaiting() {
		return this.waiting.get() != null;
	}

	@SuppressWarnings("ReferenceEquality")
	boolean isOnThisThread() {
		return this.thread.get() == Thread.currentThread();
	}

	/** Leaves the waiting command, if any, to the shards' I/O threads. */
	void delegate() {
		if (isWaiting()) {
			AsyncCall.delegate(take());
		}
	}

	/** Does the I/O of the waiting command, if any. */
	void exchange() {
		if (!this.thread.compareAndSet(null, Thread.currentThread())) {
			delegate();
			return;
		}
		try {
			AsyncCall.exchange(take());
		}
		finally {
			this.thread.set(null);
		}
	}

	private List<AsyncCall> take() {
		return Objects.requireNonNullElse(this.waiting.getAndSet(null), List.of());
	}

}
