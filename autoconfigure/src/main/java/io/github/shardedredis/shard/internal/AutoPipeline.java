package io.github.shardedredis.shard.internal;

import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.exceptions.JedisConnectionException;

/**
 * Lets concurrent callers share one connection, with no thread of its own.
 */
final class AutoPipeline {

	/*
	 * A caller queues a ticket, and then does whatever work is free until its ticket is
	 * answered. There are two roles, each held by one caller at a time for one batch. The
	 * writer turns the whole queue into a batch, appends it to inFlight and only then
	 * sends it, so inFlight is in the order of the replies. The reader reads the oldest
	 * batch into its tickets. A lone caller takes both roles in turn and never waits for
	 * another thread.
	 *
	 * Nobody is left parked with work undone: a caller publishes its ticket before it
	 * looks at the roles, and whoever gives up a role, or leaves, looks at the tickets
	 * afterwards and wakes an owner who can take over. All of these are volatile
	 * accesses, so at least one of the two sees the other.
	 *
	 * A ticket leaves QUEUED by one compare-and-set, to SENT by the writer or to
	 * WITHDRAWN by its owner, so "not sent" is never said of a command that was. Any
	 * failure of a role ends the connection, so a late reply cannot reach another caller.
	 */

	/**
	 * One more batch may be in flight for each such span of the round trip. On a short
	 * one, batching gains more than overlap.
	 */
	private static final long ROUND_TRIP_NANOS_PER_BATCH = TimeUnit.MICROSECONDS.toNanos(50);

	private static final int QUEUED = 0;

	private static final int SENT = 1;

	private static final int ANSWERED = 2;

	private static final int WITHDRAWN = 3;

	private static final AtomicIntegerFieldUpdater<Ticket> STATE = AtomicIntegerFieldUpdater.newUpdater(Ticket.class,
			"state");

	private final Wire wire;

	private final ShardClient client;

	private final Queue<Ticket> queue = new ConcurrentLinkedQueue<>();

	private final Queue<Batch> inFlight = new ConcurrentLinkedQueue<>();

	private final AtomicInteger batchesInFlight = new AtomicInteger();

	private final AtomicBoolean writing = new AtomicBoolean();

	private final AtomicBoolean reading = new AtomicBoolean();

	/** Owners who must see their ticket sent before they can turn to another shard. */
	private final AtomicInteger hurried = new AtomicInteger();

	private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();

	private volatile long maxBatchesInFlight = Long.MAX_VALUE;

	AutoPipeline(Wire wire, ShardClient client) {
		this.wire = wire;
		this.client = client;
	}

	boolean isOpen() {
		return this.wire.isOpen();
	}

	/**
	 * Returns the replies, or null if the connection ended before the commands were sent.
	 */
	@Nullable Object @Nullable [] exchange(List<CommandArguments> commands, long deadline) {
		Ticket ticket = new Ticket(commands, true);
		this.queue.add(ticket);
		return work(ticket, ANSWERED, deadline) ? ticket.replies : null;
	}

	/**
	 * Sends commands without waiting for replies. Returns null if the connection ended
	 * before they were sent.
	 */
	@Nullable Ticket send(List<CommandArguments> commands, long deadline) {
		Ticket ticket = new Ticket(commands, false);
		this.queue.add(ticket);
		this.hurried.incrementAndGet();
		try {
			return work(ticket, SENT, deadline) ? ticket : null;
		}
		finally {
			this.hurried.decrementAndGet();
		}
	}

	@Nullable Object[] receive(Ticket ticket, long deadline) {
		ticket.awaited = true;
		work(ticket, ANSWERED, deadline);
		return ticket.replies;
	}

	private boolean work(Ticket ticket, int goal, long deadline) {
		boolean interrupted = false;
		int turns = Yielder.TURNS;
		try {
			while (ticket.state < goal) {
				if (this.failure.get() != null) {
					return giveUp(ticket, this.failure.get());
				}
				if (ticket.state == QUEUED && mayWrite() && this.writing.compareAndSet(false, true)) {
					writeBatch(ticket);
				}
				else if (goal == ANSWERED && !this.inFlight.isEmpty() && this.reading.compareAndSet(false, true)) {
					readBatch(ticket);
					if (ticket.state < ANSWERED && deadline - System.nanoTime() <= 0) {
						return giveUp(ticket, this.failure.get());
					}
				}
				else if (turns > 0) {
					turns = Yielder.SHARED.giveWay(turns);
				}
				else {
					if (deadline - System.nanoTime() <= 0) {
						return giveUp(ticket, null);
					}
					ticket.deadline = deadline;
					LockSupport.park(this);
					interrupted |= Thread.interrupted();
				}
			}
			return true;
		}
		finally {
			if (interrupted) {
				Thread.currentThread().interrupt();
			}
		}
	}

	/**
	 * Bounds every wait, if called a few times a second. A timer for each waiter would
	 * cost a virtual thread a third of its time.
	 */
	void wakeOverdue() {
		long now = System.nanoTime();
		forEachTicket((ticket) -> {
			if (ticket.deadline != 0 && now - ticket.deadline >= 0) {
				ticket.wake();
			}
		});
	}

	private void forEachTicket(Consumer<Ticket> action) {
		this.queue.forEach(action);
		this.inFlight.forEach((batch) -> batch.tickets.forEach(action));
	}

	private boolean mayWrite() {
		return this.batchesInFlight.get() < this.maxBatchesInFlight || this.hurried.get() > 0;
	}

	private boolean giveUp(Ticket ticket, @Nullable Throwable cause) {
		ticket.awaited = false;
		boolean withdrawn = STATE.compareAndSet(ticket, QUEUED, WITHDRAWN);
		if (withdrawn) {
			this.queue.remove(ticket);
		}
		wakeWriter();
		wakeReader();
		if (ticket.state == ANSWERED) {
			return true;
		}
		if (withdrawn && cause != null) {
			return false;
		}
		Throwable reason = (cause != null) ? cause : new SocketTimeoutException("timed out behind other commands");
		throw withdrawn ? this.client.notSent(reason) : this.client.outcomeUnknown(reason);
	}

	private void writeBatch(Ticket own) {
		try {
			Yielder.SHARED.gather();
			if (this.inFlight.isEmpty() && !this.wire.isUsable()) {
				throw new JedisConnectionException("the server closed the connection");
			}
			Batch batch = takeQueue();
			if (!batch.tickets.isEmpty()) {
				send(batch);
			}
		}
		catch (Throwable ex) {
			fail(ex);
		}
		this.writing.set(false);
		wakeWriter();
		// Another writer may have taken this caller's ticket just before, and answered
		// it.
		if (!own.awaited || own.state == ANSWERED) {
			wakeReader();
		}
	}

	private Batch takeQueue() {
		Batch batch = new Batch();
		for (Ticket ticket = this.queue.poll(); ticket != null; ticket = this.queue.poll()) {
			if (STATE.compareAndSet(ticket, QUEUED, SENT)) {
				batch.tickets.add(ticket);
			}
		}
		return batch;
	}

	private void send(Batch batch) {
		this.batchesInFlight.incrementAndGet();
		this.inFlight.add(batch);
		int commands = 0;
		for (Ticket ticket : batch.tickets) {
			this.wire.write(ticket.commands);
			commands += ticket.commands.size();
			if (!ticket.awaited) {
				ticket.wake();
			}
		}
		this.wire.flush();
		batch.sentAt = System.nanoTime();
		Yielder.SHARED.sent(batch.tickets.size());
		this.client.flushed(commands);
	}

	private void readBatch(Ticket own) {
		Batch batch = this.inFlight.peek();
		try {
			if (batch != null) {
				startTimeout(batch);
				for (Ticket ticket : batch.tickets) {
					ticket.replies = this.wire.read(ticket.commands.size());
					ticket.state = ANSWERED;
				}
				this.maxBatchesInFlight = Math.min(this.maxBatchesInFlight,
						Math.max(1, (this.wire.lastRead() - batch.startedAt) / ROUND_TRIP_NANOS_PER_BATCH));
				this.inFlight.remove();
				this.batchesInFlight.decrementAndGet();
			}
		}
		catch (Throwable ex) {
			// The role is kept: what is left in the buffer belongs to no known ticket.
			fail(ex);
			return;
		}
		this.reading.set(false);
		if (batch != null) {
			for (Ticket ticket : batch.tickets) {
				if (ticket.awaited) {
					ticket.wake();
				}
			}
		}
		wakeWriter();
		if (own.state == ANSWERED) {
			wakeReader();
		}
	}

	/**
	 * A writer that stands still is no silence of the server's. One that is stuck times
	 * out by itself, and closes the wire.
	 */
	private void startTimeout(Batch batch) {
		while (batch.sentAt == 0) {
			if (this.wire.awaitReply(this.client.timeoutNanos())) {
				return;
			}
		}
		this.wire.expectSince(batch.sentAt);
	}

	private void wakeWriter() {
		Ticket next = this.queue.peek();
		if (next != null && !this.writing.get() && mayWrite()) {
			next.wake();
		}
	}

	private void wakeReader() {
		if (this.inFlight.isEmpty() || this.reading.get()) {
			return;
		}
		for (Batch batch : this.inFlight) {
			if (wakeFirstAwaited(batch.tickets)) {
				return;
			}
		}
		wakeFirstAwaited(this.queue);
	}

	private boolean wakeFirstAwaited(Iterable<Ticket> tickets) {
		for (Ticket ticket : tickets) {
			if (ticket.awaited && ticket.state < ANSWERED) {
				ticket.wake();
				return true;
			}
		}
		return false;
	}

	private void fail(Throwable cause) {
		boolean first = this.failure.compareAndSet(null, cause);
		this.wire.close();
		if (first) {
			this.client.connectionFailed(cause);
		}
		forEachTicket(Ticket::wake);
	}

	/** One caller's commands, which are sent with nothing between them. */
	static final class Ticket {

		private static final @Nullable Object[] NONE = {};

		private final List<CommandArguments> commands;

		private final Thread owner = Thread.currentThread();

		/** Published by the write of the state that follows it. */
		private @Nullable Object[] replies = NONE;

		/**
		 * Whether the owner is waiting here for the replies, and so can be woken to read.
		 */
		private volatile boolean awaited;

		/** Zero until the owner first sleeps. */
		private volatile long deadline;

		volatile int state;

		private Ticket(List<CommandArguments> commands, boolean awaited) {
			this.commands = commands;
			this.awaited = awaited;
		}

		@SuppressWarnings("ReferenceEquality")
		private void wake() {
			if (this.owner != Thread.currentThread()) {
				LockSupport.unpark(this.owner);
			}
		}

	}

	private static final class Batch {

		private final List<Ticket> tickets = new ArrayList<>();

		private final long startedAt = System.nanoTime();

		private volatile long sentAt;

	}

}
