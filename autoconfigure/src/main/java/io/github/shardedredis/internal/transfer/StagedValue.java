package io.github.shardedredis.internal.transfer;

import java.util.ArrayList;
import java.util.List;

import org.jspecify.annotations.Nullable;
import org.springframework.dao.ConcurrencyFailureException;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.args.Rawable;
import redis.clients.jedis.commands.ProtocolCommand;

import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Link;
import io.github.shardedredis.internal.transport.Replies;

/**
 * A copy of a value under a reserved name, where no command of the application finds it
 * until it is whole. It expires if its maker dies, and closing it removes what is left.
 */
final class StagedValue implements AutoCloseable {

	private static final long TTL_MILLIS = 30_000;

	private static final int MAX_UNSENT_COMMANDS = 1024;

	private final byte[] key;

	private final Link target;

	private final byte[] name;

	private final int stepBytes;

	private final List<CommandArguments> unsent = new ArrayList<>();

	private long unsentBytes;

	private boolean created;

	StagedValue(byte[] key, Link target, byte[] name, int stepBytes) {
		this.key = key;
		this.target = target;
		this.name = name;
		this.stepBytes = stepBytes;
	}

	Link target() {
		return this.target;
	}

	byte[] name() {
		return this.name;
	}

	void write(ProtocolCommand command, List<?> argumentsAfterName) {
		write(Commands.append(Commands.of(command, this.name), argumentsAfterName));
	}

	void write(CommandArguments command) {
		this.unsent.add(command);
		for (Rawable argument : command) {
			this.unsentBytes += argument.getRaw().length;
		}
		if (this.unsentBytes >= this.stepBytes || this.unsent.size() >= MAX_UNSENT_COMMANDS) {
			flush();
		}
	}

	/** Sends what has been written, and returns whether anything ever was. */
	boolean flush() {
		if (!this.unsent.isEmpty()) {
			CommandArguments renewal = Commands.of(Protocol.Command.PEXPIRE, this.name, TTL_MILLIS);
			this.unsent.add(0, renewal);
			this.unsent.add(renewal);
			List<CommandArguments> step = Commands.transaction(this.unsent);
			this.unsent.clear();
			this.unsentBytes = 0;
			boolean first = !this.created;
			this.created = true;
			List<@Nullable Object> results = Replies.list(Replies.ofTransaction(this.target.execute(step)));
			// After an eviction, the next write would begin a new value without a word.
			if (!first && Replies.number(results.get(0)) == 0) {
				throw evicted();
			}
			results.forEach(Replies::orThrow);
		}
		return this.created;
	}

	ConcurrencyFailureException evicted() {
		return new ConcurrencyFailureException("The unfinished copy of the key '" + Replies.printable(this.key)
				+ "' was evicted, or expired. Raise the maxmemory of the shard that is to take it.");
	}

	/** Notes that the copy has been given its name. */
	void published() {
		this.created = false;
	}

	@Override
	public void close() {
		if (this.created) {
			Failures.tryTo("remove an unfinished copy, which will expire",
					() -> this.target.call(Protocol.Command.UNLINK, this.name));
		}
	}

}
