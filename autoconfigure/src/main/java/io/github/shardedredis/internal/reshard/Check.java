package io.github.shardedredis.internal.reshard;

import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;

import org.jspecify.annotations.Nullable;

import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.ring.HashRing;

/**
 * The time from a start to its first fence, in which only this instance knows of the
 * reshard. It takes the operator's wishes, and says afterwards how it ended.
 * <p>
 * A wish and the fence exclude each other. So a wish either counts for the fence, or is
 * turned away once there is a running reshard to take it.
 */
public final class Check {

	private final HashRing target;

	private final CompletableFuture<Void> ended = new CompletableFuture<>();

	private boolean open = true;

	private volatile int keysPerSecond;

	private volatile boolean paused;

	private volatile boolean cancelled;

	private volatile boolean running = true;

	private volatile @Nullable String refusal;

	public Check(HashRing target, int keysPerSecond) {
		this.target = target;
		this.keysPerSecond = keysPerSecond;
	}

	/** Returns whether the wish has come in time, as the other wishes do. */
	public synchronized boolean throttle(int rate) {
		this.keysPerSecond = this.open ? rate : this.keysPerSecond;
		return this.open;
	}

	public synchronized boolean pause(boolean pause) {
		this.paused = this.open ? pause && !this.cancelled : this.paused;
		return this.open;
	}

	public synchronized boolean cancel() {
		this.cancelled |= this.open;
		return pause(false);
	}

	public void requireWanted() {
		if (this.cancelled) {
			throw cancellation();
		}
	}

	private static CancellationException cancellation() {
		return new CancellationException("The reshard was cancelled during its check. The layout is unchanged.");
	}

	/** Writes the first fence, unless a cancel has come. */
	public synchronized void pass(Runnable fence) {
		requireWanted();
		// A fence that throws may have been written, so a cancel is too late.
		this.open = false;
		try {
			fence.run();
		}
		catch (StaleRouteException ex) {
			// The check begins again, on the newer layout.
			this.open = true;
			throw ex;
		}
	}

	/** Whether the fence may have been written, while the check has yet to end. */
	synchronized boolean hasPassed() {
		return !this.open;
	}

	/** Ends without a failure. */
	public void end() {
		synchronized (this) {
			this.open = false;
			this.running = false;
		}
		this.ended.complete(null);
	}

	/**
	 * Ends with a failure, which is no refusal if the reshard is no longer wanted.
	 * @return what to tell whoever started it
	 */
	public Throwable fail(Throwable cause) {
		synchronized (this) {
			this.open = false;
			if (!this.cancelled) {
				this.refusal = (cause instanceof Error) ? cause.toString() : cause.getMessage();
			}
		}
		end();
		return this.cancelled ? cancellation() : cause;
	}

	public CompletableFuture<Void> ended() {
		return this.ended.copy();
	}

	public HashRing target() {
		return this.target;
	}

	public int keysPerSecond() {
		return this.keysPerSecond;
	}

	public boolean isRunning() {
		return this.running;
	}

	public boolean isPaused() {
		return this.paused;
	}

	public boolean isCancelled() {
		return this.cancelled;
	}

	public @Nullable String refusal() {
		return this.refusal;
	}

}
