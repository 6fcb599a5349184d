package io.github.shardedredis.internal.execution;

import java.math.BigDecimal;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.routing.KeyFinder;
import io.github.shardedredis.internal.routing.Route;
import io.github.shardedredis.internal.routing.RouteTable;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * A command that may wait on the server. When the layout changes, it is released there
 * and waits out the rest of its time on the key's owner. While its shard stalls or its
 * key moves, it waits to be sent: an error would end a listener that one plain Redis only
 * delays.
 */
public final class BlockingCommand {

	/** Redis rounds a time below a millisecond to 0, which means no limit. */
	private static final long MIN_REMAINING_MILLIS = 10;

	private static final long STALL_POLL_MILLIS = 50;

	private final LayoutTracker tracker;

	private final Function<ActiveLayout, ShardSession> readyOwner;

	private final boolean readsStreams;

	private final int timeoutAt;

	private CommandArguments command;

	private boolean issued;

	/** The step of the last attempt, which says what its failure means. */
	private Step step = Step.PREPARING;

	BlockingCommand(LayoutTracker tracker, Function<ActiveLayout, ShardSession> readyOwner, Route route,
			CommandArguments command) {
		this.tracker = tracker;
		this.readyOwner = readyOwner;
		this.command = command;
		this.readsStreams = route.kind() != Route.Kind.BLOCKING;
		if (this.readsStreams) {
			this.timeoutAt = KeyFinder.streamOption(command, "BLOCK") + 1;
		}
		else if (RouteTable.find(command) == null) {
			this.timeoutAt = -1;
		}
		else {
			this.timeoutAt = RouteTable.name(command).endsWith("MPOP") ? 1 : command.size() - 1;
		}
	}

	@Nullable Object run() {
		long limit = limitMillis();
		long start = System.nanoTime();
		long stalledSince = 0;
		while (true) {
			try {
				return attempt(limit, start);
			}
			catch (ShardUnavailableException ex) {
				stalledSince = (stalledSince != 0) ? stalledSince : System.nanoTime();
				boolean mayHaveRun = this.step == Step.SENDING && ex.isOutcomeUnknown();
				if (mayHaveRun || !isStall(ex, stalledSince) || !Waits.pause(STALL_POLL_MILLIS)) {
					throw ex;
				}
			}
		}
	}

	private boolean isStall(ShardUnavailableException failure, long since) {
		ActiveLayout active = this.tracker.current();
		return active.refusal() == null && active.members()
			.stream()
			.map(ShardSession::client)
			.anyMatch((client) -> client.name().equals(failure.getShard())
					&& (client.isStall(failure) || (this.step == Step.MOVING_KEYS && client.state() == ShardState.UP))
					&& System.nanoTime() - since < client.maxStallNanos());
	}

	private @Nullable Object attempt(long limit, long start) {
		return this.tracker.run((active) -> {
			this.step = active.layout().isResharding() ? Step.MOVING_KEYS : Step.PREPARING;
			ShardSession owner = this.readyOwner.apply(active);
			this.step = Step.PREPARING;
			pinLatestIds(owner);
			long left = limit;
			if (this.issued && limit > 0) {
				left = Math.max(MIN_REMAINING_MILLIS, limit - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start));
				this.command = limitedTo(left);
			}
			this.issued = true;
			this.step = Step.SENDING;
			// A limit that the server would reject must reach it as it is.
			return owner.executeBlocking(this.command, left, (limit > 0 || waitsForEver()) ? this::limitedTo : null);
		});
	}

	private boolean waitsForEver() {
		return this.timeoutAt > 0 && Commands.word(this.command, this.timeoutAt).matches("0(\\.0+)?");
	}

	private CommandArguments limitedTo(long millis) {
		return Commands.with(this.command, this.timeoutAt,
				BigDecimal.valueOf(Math.max(MIN_REMAINING_MILLIS, millis), this.readsStreams ? 0 : 3).toPlainString());
	}

	/** Returns 0 for no limit, and for one that the server will reject. */
	private long limitMillis() {
		try {
			double limit = (this.timeoutAt > 0) ? Double.parseDouble(Commands.word(this.command, this.timeoutAt)) : 0;
			return Math.max(0, (long) Math.ceil(this.readsStreams ? limit : limit * 1000));
		}
		catch (NumberFormatException ex) {
			return 0;
		}
	}

	/** A second wait for {@code $} would miss the entries added since the first. */
	private void pinLatestIds(ShardSession owner) {
		if (!Commands.is(this.command, 0, "XREAD")) {
			return;
		}
		int[] streams = KeyFinder.streams(this.command);
		for (int at : streams) {
			if (Commands.is(this.command, at + streams.length, "$")) {
				List<@Nullable Object> last = Replies.list(owner
					.call(Commands.of(Protocol.Command.XREVRANGE, this.command.get(at), "+", "-", "COUNT", 1)));
				this.command = Commands.with(this.command, at + streams.length,
						last.isEmpty() ? "0-0" : Replies.text(Replies.list(last.get(0)).get(0)));
			}
		}
	}

	private enum Step {

		MOVING_KEYS, PREPARING, SENDING

	}

}
