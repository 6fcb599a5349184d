package io.github.shardedredis.internal.pipeline;

import java.net.SocketTimeoutException;
import java.nio.channels.ClosedChannelException;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.exceptions.JedisConnectionException;

import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.transport.PlainReads;
import io.github.shardedredis.internal.transport.ServerConnection;

/**
 * Lets concurrent callers share one connection. Platform threads do its I/O themselves,
 * and an {@link IoThread} does it for virtual ones and reactive callers.
 */
public final class AutoPipeline {

	/*
	 * A caller queues a ticket, yields once if others are about to do the same, and then
	 * does whatever work is free until its ticket is answered. There are two roles, each
	 * held by one caller at a time for one batch. The writer turns the whole queue into a
	 * batch, appends it to inFlight and only then sends it, so inFlight is in the order
	 * of the replies. The reader reads the oldest batch into its tickets. A lone caller
	 * takes both roles in turn and never waits for another thread.
	 *
	 * Nobody is left parked with work undone: a caller publishes its ticket before it
	 * looks at the roles, and whoever gives up a role, or leaves, looks at the tickets
	 * afterwards and wakes an owner who can take over. All of these are volatile
	 * accesses, so at least one of the two sees the other. An owner who is busy with
	 * another shard is passed over.
	 *
	 * A ticket leaves QUEUED by one compare-and-set, to SENT by the writer or to
	 * WITHDRAWN by its owner, so "not sent" is never said of a command that was. Any
	 * failure of a role ends the connection, so a late reply cannot reach another caller.
	 *
	 * The owner of a delegated ticket takes no role: wherever it would be woken to take
	 * one, an IoThread is woken instead. Such a thread has no ticket of its own.
	 *
	 * A ticket with a listener is a delegated one with no owner at all. It is settled by
	 * its reader, or else by whoever finds the connection ended or its time over.
	 */

	/**
	 * One more batch may be in flight for each such span of the round trip. On a short
	 * one, batching gains more than overlap.
	 */
	private static final long ROUND_TRIP_NANOS_PER_BATCH = TimeUnit.MICROSECONDS.toNanos(50);

	private final ServerConnection connection;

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

	private final IoThread ioThread;

	/** Writes while the first one waits for replies, where the round trip is long. */
	private final IoThread secondIoThread;

	/** That of the latest delegated ticket. */
	private volatile Pacer pacer = Pacer.VIRTUAL_THREADS;

	private volatile boolean heldUp;

	/** Whether someone calls {@link #wakeOverdue}. Until then waiters set a timer. */
	private volatile boolean watched;

	AutoPipeline(ServerConnection connection, ShardClient client) {
		this.connection = connection;
		this.client = client;
		this.ioThread = new IoThread(client.name(), this::hasFreeWork, this::doFreeWork);
		this.secondIoThread = new IoThread(client.name(), this::hasFreeWork, this::doFreeWork);
	}

	public boolean isOpen() {
		return this.connection.isOpen();
	}

	/**
	 * Whether these commands are reads that should go round a write which the server
	 * holds back, as it does under {@code CLIENT PAUSE WRITE}.
	 */
	public boolean holdsUp(List<CommandArguments> commands) {
		return this.heldUp && PlainReads.areAll(commands);
	}

	/**
	 * Returns the replies, or null if the commands may be sent again: the connection
	 * ended before they were sent, or it {@linkplain #holdsUp holds them up}.
	 */
	public @Nullable Object @Nullable [] exchange(List<CommandArguments> commands, long deadline) {
		Ticket ticket = enqueue(new Ticket(commands, true, IoThread.isNeededByCaller()));
		if (!ticket.delegated) {
			Yielder.SHARED.gather();
		}
		return receive(ticket, deadline);
	}

	/** Queues commands for a caller that has other shards to serve. */
	public Ticket enqueue(List<CommandArguments> commands) {
		// Hurried callers could keep a batch in flight until the login has expired.
		return enqueue(new Ticket(commands, false, IoThread.isNeededByCaller() || this.connection.login().isOld()));
	}

	private Ticket enqueue(Ticket ticket) {
		this.queue.add(ticket);
		if (ticket.delegated) {
			follow(Pacer.VIRTUAL_THREADS);
			wakeLeader();
		}
		return ticket;
	}

	/** Callers of one kind do not sit out a pause that was made for another. */
	private void follow(Pacer next) {
		if (this.pacer != next) {
			this.pacer = next;
			this.ioThread.endPause();
			this.secondIoThread.endPause();
		}
	}

	/** Sees to it that a ticket is sent or withdrawn, without waiting for replies. */
	public void flush(Ticket ticket, long deadline) {
		if (ticket.delegated || ticket.state != Ticket.QUEUED) {
			return;
		}
		ticket.hurried = true;
		this.hurried.incrementAndGet();
		try {
			work(ticket, Ticket.SENT, deadline);
		}
		finally {
			ticket.hurried = false;
			this.hurried.decrementAndGet();
		}
	}

	/** Returns null where {@link #exchange} does. */
	public @Nullable Object @Nullable [] receive(Ticket ticket, long deadline) {
		ticket.awaited = true;
		work(ticket, Ticket.ANSWERED, deadline);
		return (ticket.state == Ticket.ANSWERED) ? repliesOf(ticket) : null;
	}

	/** Throws if the heap had no room for one of an answered ticket's replies. */
	public @Nullable Object[] repliesOf(Ticket ticket) {
		if (ticket.tooLarge != null) {
			throw this.client.outcomeUnknown(ticket.tooLarge);
		}
		return ticket.replies;
	}

	/**
	 * Queues a ticket that has a listener, and never waits. If the connection ends before
	 * it is sent, the listener is given a {@link StaleRouteException}.
	 */
	public void submit(Ticket ticket, Pacer callers) {
		this.queue.add(ticket);
		follow(callers);
		Throwable cause = this.failure.get();
		if (cause != null) {
			abandon(ticket, cause);
		}
	}

	private void abandon(Ticket ticket, @Nullable Throwable cause) {
		if (ticket.state == Ticket.ANSWERED) {
			return;
		}
		ticket.deadline = 0;
		// Several threads may be here at once, and the first one has withdrawn it.
		if (ticket.leaveQueue(Ticket.WITHDRAWN) || ticket.state == Ticket.WITHDRAWN) {
			this.queue.remove(ticket);
			ticket.settle((cause != null) ? new StaleRouteException() : this.client.notSent(overdue()));
		}
		else {
			ticket.settle(this.client.outcomeUnknown((cause != null) ? cause : overdue()));
		}
	}

	private static Throwable overdue() {
		return new SocketTimeoutException("timed out behind other commands");
	}

	private void work(Ticket ticket, int goal, long deadline) {
		boolean interrupted = false;
		boolean leads = !ticket.delegated;
		int turns = leads ? Yielder.TURNS : 0;
		try {
			while (ticket.state < goal) {
				if (holdsUp(ticket.commands)) {
					leave(ticket);
					return;
				}
				if (this.failure.get() != null) {
					giveUp(ticket, this.failure.get());
				}
				else if (leads && ticket.state == Ticket.QUEUED && mayWrite()
						&& this.writing.compareAndSet(false, true)) {
					writeBatch(ticket);
				}
				else if (leads && goal == Ticket.ANSWERED && takeReaderRole(ticket, turns > 0)) {
					readBatch(ticket);
					if (ticket.state < Ticket.ANSWERED && deadline - System.nanoTime() <= 0) {
						giveUp(ticket, this.failure.get());
					}
				}
				else if (turns > 0) {
					turns = Yielder.SHARED.giveWay(turns);
				}
				else if (deadline - System.nanoTime() <= 0) {
					giveUp(ticket, null);
				}
				else if (ticket.deadline != deadline) {
					// Only from now on is it woken, so it looks once more.
					ticket.deadline = deadline;
				}
				else {
					interrupted |= sleep(deadline);
					if (!leads && ticket.state == Ticket.ANSWERED) {
						Pacer.VIRTUAL_THREADS.resumed(ticket.answeredAt);
					}
				}
			}
		}
		finally {
			if (interrupted) {
				Thread.currentThread().interrupt();
			}
		}
	}

	/**
	 * A caller in a crowd that may still yield leaves the role if it would only sleep in
	 * it. It tries again before it does sleep, unless it has been answered meanwhile.
	 */
	private boolean takeReaderRole(Ticket own, boolean mayYield) {
		if (this.inFlight.isEmpty() || !this.reading.compareAndSet(false, true)) {
			return false;
		}
		if (mayYield && Yielder.SHARED.isCrowded() && !this.connection.isReadable()) {
			this.reading.set(false);
			if (own.state == Ticket.ANSWERED) {
				wakeReader();
			}
			return false;
		}
		return true;
	}

	private boolean sleep(long deadline) {
		if (this.watched) {
			LockSupport.park(this);
		}
		else {
			LockSupport.parkNanos(this, deadline - System.nanoTime());
		}
		return Thread.interrupted();
	}

	private boolean hasFreeWork() {
		return this.failure.get() == null
				&& ((isBatchReady() && !this.writing.get()) || (!this.inFlight.isEmpty() && !this.reading.get()));
	}

	private void doFreeWork() {
		if (isBatchReady() && (this.inFlight.isEmpty() || this.reading.get())) {
			this.pacer.pause();
		}
		writeIfFree();
		readIfFree();
	}

	private void writeIfFree() {
		if (isBatchReady() && this.writing.compareAndSet(false, true)) {
			try {
				writeBatch(null);
			}
			catch (Throwable ex) {
				fail(ex);
			}
		}
	}

	private void readIfFree() {
		if (!this.inFlight.isEmpty() && this.reading.compareAndSet(false, true)) {
			try {
				wakeWriter();
				readBatch(null);
			}
			catch (Throwable ex) {
				fail(ex);
			}
		}
	}

	private boolean isBatchReady() {
		return !this.queue.isEmpty() && mayWrite();
	}

	/**
	 * Bounds every wait, if called a few times a second. A timer for each waiter would
	 * cost a virtual thread a third of its time.
	 */
	void wakeOverdue() {
		this.watched = true;
		long now = System.nanoTime();
		Batch oldest = this.inFlight.peek();
		this.heldUp = oldest != null && oldest.isStuckAtAWrite(now);
		forEachTicket((ticket) -> {
			if (ticket.hasListener()) {
				if (ticket.deadline != 0 && now - ticket.deadline >= 0) {
					abandon(ticket, null);
				}
				else if (holdsUp(ticket.commands) && ticket.mayGoRound()) {
					leave(ticket);
					ticket.settle(new StaleRouteException());
				}
			}
			// Answered ones too: their reader may be waiting for the rest of the batch.
			else if (ticket.deadline != 0
					&& (now - ticket.deadline >= 0 || ticket.state == Ticket.ANSWERED || holdsUp(ticket.commands))) {
				ticket.wake();
			}
		});
		wakeLeader();
	}

	private void forEachTicket(Consumer<Ticket> action) {
		this.queue.forEach(action);
		this.inFlight.forEach((batch) -> batch.tickets.forEach(action));
	}

	private boolean mayWrite() {
		// A login is renewed only while no batch is in flight.
		long limit = this.connection.login().isOld() ? 1 : this.maxBatchesInFlight;
		return this.batchesInFlight.get() < limit || this.hurried.get() > 0;
	}

	/** Returns whether the ticket was still unsent. */
	private boolean leave(Ticket ticket) {
		ticket.awaited = false;
		ticket.deadline = 0;
		boolean withdrawn = ticket.leaveQueue(Ticket.WITHDRAWN);
		if (withdrawn) {
			this.queue.remove(ticket);
		}
		wakeLeader();
		return withdrawn;
	}

	/** Returns only if the ticket has been answered, or may be sent again. */
	private void giveUp(Ticket ticket, @Nullable Throwable cause) {
		boolean withdrawn = leave(ticket);
		if (ticket.state == Ticket.ANSWERED || (withdrawn && cause != null)) {
			return;
		}
		Throwable reason = (cause != null) ? cause : overdue();
		throw withdrawn ? this.client.notSent(reason) : this.client.outcomeUnknown(reason);
	}

	private void writeBatch(@Nullable Ticket own) {
		try {
			if (this.inFlight.isEmpty() && !(this.connection.isUsable() && this.connection.renewLogin())) {
				throw new JedisConnectionException("the server closed the connection");
			}
			Batch batch = new Batch(this.connection, this.client.timeoutNanos(), this.queue);
			if (!batch.tickets.isEmpty()) {
				send(batch);
			}
		}
		catch (Throwable ex) {
			fail(ex);
		}
		this.writing.set(false);
		wakeWriter();
		// Another writer may have just taken this ticket, and had it answered.
		if (own != null && (!own.awaited || own.state == Ticket.ANSWERED)) {
			wakeReader();
		}
	}

	private void send(Batch batch) {
		this.batchesInFlight.incrementAndGet();
		this.inFlight.add(batch);
		int commands = batch.send();
		Yielder.SHARED.sent(batch.tickets.size());
		this.client.meters().flushed(commands);
	}

	private void readBatch(@Nullable Ticket own) {
		Batch batch = this.inFlight.peek();
		try {
			if (batch != null && batch.readReplies(own, this::holdsUp)) {
				this.maxBatchesInFlight = Math.min(this.maxBatchesInFlight,
						Math.max(1, (this.connection.lastRead() - batch.startedAt) / ROUND_TRIP_NANOS_PER_BATCH));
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
				if (ticket.awaited && ticket.state == Ticket.ANSWERED) {
					ticket.wake();
				}
			}
		}
		wakeWriter();
		if (own != null && own.state == Ticket.ANSWERED) {
			wakeReader();
		}
	}

	/** Wakes someone for each role that is free and has work. */
	public void wakeLeader() {
		wakeWriter();
		wakeReader();
	}

	private void wakeWriter() {
		if (this.queue.isEmpty() || this.writing.get() || !mayWrite()) {
			return;
		}
		for (Ticket ticket : this.queue) {
			if ((ticket.awaited || ticket.hurried || ticket.delegated) && ticket.state == Ticket.QUEUED) {
				wakeToLead(ticket);
				return;
			}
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
			if ((ticket.awaited || ticket.delegated) && ticket.state < Ticket.ANSWERED) {
				wakeToLead(ticket);
				return true;
			}
		}
		return false;
	}

	private void wakeToLead(Ticket ticket) {
		if (!ticket.delegated) {
			ticket.wake();
		}
		else if (this.failure.get() == null) {
			try {
				if (!this.ioThread.wake() && this.reading.get()) {
					this.secondIoThread.wake();
				}
			}
			catch (OutOfMemoryError ex) {
				fail(ex);
			}
		}
	}

	void close() {
		fail(new ClosedChannelException());
	}

	private void fail(Throwable cause) {
		boolean first = this.failure.compareAndSet(null, cause);
		this.connection.close();
		if (first) {
			this.client.connectionFailed(cause);
		}
		this.ioThread.stop();
		this.secondIoThread.stop();
		forEachTicket((ticket) -> {
			if (ticket.hasListener()) {
				abandon(ticket, cause);
			}
			else {
				ticket.wake();
			}
		});
	}

}
