package io.github.shardedredis.internal.migration;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.routing.Route;
import io.github.shardedredis.internal.routing.RouteTable;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.PlainReads;

/**
 * What a command is about to do with a moving key, which decides how that is pulled.
 */
public enum Intent {

	/** It does nothing to a key that is missing. */
	FIND,

	/** It may create the key, in place of whatever the old owner has had. */
	WRITE,

	/** It deletes the key, so that a large one is not worth moving. */
	DELETE;

	/** Besides the plain reads. One that is meant to delete a key is not among them. */
	private static final Set<String> FINDERS = Set.of("""
			EXPIRE EXPIREAT GETEX MEMORY PERSIST PEXPIRE PEXPIREAT PFCOUNT WATCH
			HDEL HEXPIRE HEXPIREAT HGETDEL HGETEX HPERSIST HPEXPIRE HPEXPIREAT
			BLMPOP BLPOP BRPOP LINSERT LMPOP LPOP LPUSHX LREM LSET LTRIM RPOP RPUSHX SPOP SREM
			BZMPOP BZPOPMAX BZPOPMIN ZMPOP ZPOPMAX ZPOPMIN ZREM ZREMRANGEBYLEX ZREMRANGEBYRANK ZREMRANGEBYSCORE
			XACK XACKDEL XAUTOCLAIM XCLAIM XDEL XDELEX XREADGROUP XSETID XTRIM
			JSON.ARRAPPEND JSON.ARRINSERT JSON.ARRTRIM JSON.CLEAR JSON.STRAPPEND JSON.TOGGLE""".split("\\s"));

	/** Returns the intent of a well-formed command for each of its keys. */
	public static Function<byte[], Intent> of(CommandArguments command) {
		String name = Commands.word(command, 0);
		if (FINDERS.contains(name) || PlainReads.areAll(List.of(command))) {
			return (key) -> FIND;
		}
		if (deletes(command)) {
			return (key) -> DELETE;
		}
		return switch (name) {
			case "BLMOVE", "BRPOPLPUSH", "COPY", "LMOVE", "RENAME", "RENAMENX", "RPOPLPUSH", "SMOVE" ->
				writingOnly(command, 2);
			default -> ofRoute(RouteTable.find(command), command);
		};
	}

	/** Whether a command's intent is {@link #DELETE} for all its keys. */
	public static boolean deletes(CommandArguments command) {
		return Commands.is(command, 0, "DEL") || Commands.is(command, 0, "UNLINK");
	}

	private static Function<byte[], Intent> ofRoute(@Nullable Route route, CommandArguments command) {
		if (route == null || (route.kind() != Route.Kind.STORE && route.kind() != Route.Kind.SORT)) {
			return (key) -> WRITE;
		}
		return route.hasDestination(command) ? writingOnly(command, route.destination(command)) : (key) -> FIND;
	}

	private static Function<byte[], Intent> writingOnly(CommandArguments command, int position) {
		return (key) -> Arrays.equals(key, command.get(position).getRaw()) ? WRITE : FIND;
	}

	/** Adds a command's intents to those of the commands before it. */
	public static void addTo(Map<ByteBuffer, Intent> earlier, CommandArguments command, List<byte[]> keys) {
		if (!keys.isEmpty()) {
			Function<byte[], Intent> intents = of(command);
			keys.forEach((key) -> earlier.merge(ByteBuffer.wrap(key), intents.apply(key), Intent::followedBy));
		}
	}

	private Intent followedBy(Intent later) {
		return (this == FIND && later != FIND) ? WRITE : this;
	}

}
