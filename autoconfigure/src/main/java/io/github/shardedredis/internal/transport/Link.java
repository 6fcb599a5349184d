package io.github.shardedredis.internal.transport;

import java.util.List;
import java.util.Map;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.commands.ProtocolCommand;

/**
 * A way to send commands to one server: a session, a lease or a connection.
 */
@FunctionalInterface
public interface Link {

	/** Returns the replies, with an exception for each that is an error. */
	@Nullable Object[] execute(List<CommandArguments> commands);

	/** Returns the reply, or the error in its place. */
	default @Nullable Object ask(CommandArguments command) {
		return execute(List.of(command))[0];
	}

	/** Returns the reply, throwing an error reply. */
	default @Nullable Object call(CommandArguments command) {
		return Replies.orThrow(ask(command));
	}

	default @Nullable Object call(ProtocolCommand command, Object... arguments) {
		return call(Commands.of(command, arguments));
	}

	/** Sends a command for each key in one request, and returns the replies. */
	default @Nullable Object[] askEach(ProtocolCommand command, List<byte[]> keys) {
		return execute(keys.stream().map((key) -> Commands.of(command, (Object) key)).toList());
	}

	/** Returns a setting of the server, unless {@code CONFIG} is denied. */
	default @Nullable String setting(String name) {
		return (ask(Commands.of(Protocol.Command.CONFIG, "GET", name)) instanceof List<?> pair && pair.size() == 2)
				? Replies.text(pair.get(1)) : null;
	}

	/** Returns the fields of {@code INFO}, or none if that is denied. */
	default Map<String, String> info() {
		return (ask(Commands.of(Protocol.Command.INFO)) instanceof byte[] info) ? Replies.info(info) : Map.of();
	}

	/** Returns what tells the server's process from any other, unless that is denied. */
	default @Nullable String runId() {
		return (ask(Commands.of(Protocol.Command.INFO, "server")) instanceof byte[] info) ? Replies.runId(info) : null;
	}

	/** Ends a watch, and returns whether none of its keys has changed. */
	default boolean endWatch() {
		return Replies.ofTransaction(execute(Commands.transaction(List.of()))) != null;
	}

	default boolean exists(byte[] key) {
		return Replies.number(call(Protocol.Command.EXISTS, (Object) key)) > 0;
	}

}
