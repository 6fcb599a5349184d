package io.github.shardedredis.internal.migration;

import java.util.Arrays;
import java.util.List;

import redis.clients.jedis.CommandArguments;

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

	public static Intent of(CommandArguments command, byte[] key) {
		if (PlainReads.areAll(List.of(command))) {
			return FIND;
		}
		return switch (Commands.word(command, 0)) {
			case "PFCOUNT" -> FIND;
			case "RENAME", "RENAMENX", "COPY" ->
				(command.size() > 2 && Arrays.equals(key, command.get(2).getRaw())) ? WRITE : FIND;
			case "DEL", "UNLINK" -> DELETE;
			default -> WRITE;
		};
	}

	/** Returns the intent of this command and a later one together. */
	public Intent followedBy(Intent later) {
		return (this == FIND && later != FIND) ? WRITE : this;
	}

}
