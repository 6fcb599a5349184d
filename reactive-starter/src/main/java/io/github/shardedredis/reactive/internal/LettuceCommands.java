package io.github.shardedredis.reactive.internal;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

import io.lettuce.core.protocol.CommandType;
import io.lettuce.core.protocol.ProtocolKeyword;
import io.lettuce.core.protocol.RedisCommand;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.commands.ProtocolCommand;

import io.github.shardedredis.internal.transport.Commands;

/**
 * Turns a Lettuce command into the form that routing reads.
 */
final class LettuceCommands {

	/** Routing is quicker with Jedis's own constants. */
	private static final Map<ProtocolKeyword, ProtocolCommand> NAMES = new HashMap<>();

	static {
		for (CommandType type : CommandType.values()) {
			for (Protocol.Command command : Protocol.Command.values()) {
				if (Arrays.equals(type.getBytes(), command.getRaw())) {
					NAMES.put(type, command);
				}
			}
		}
	}

	private LettuceCommands() {
	}

	/**
	 * Lettuce shows a command's arguments only as RESP, so they are read back from it.
	 */
	static CommandArguments arguments(RedisCommand<?, ?, ?> command) {
		ProtocolCommand name = NAMES.get(command.getType());
		CommandArguments arguments = new CommandArguments((name != null) ? name : command.getType()::getBytes);
		if (command.getArgs() == null) {
			return arguments;
		}
		ByteBuf encoded = Unpooled.buffer();
		try {
			command.getArgs().encode(encoded);
			while (encoded.isReadable()) {
				arguments.add(Commands.uncopied(readBulkString(encoded)));
			}
			return arguments;
		}
		finally {
			encoded.release();
		}
	}

	private static byte[] readBulkString(ByteBuf encoded) {
		int length = 0;
		for (byte digit = encoded.skipBytes(1).readByte(); digit != '\r'; digit = encoded.readByte()) {
			length = 10 * length + digit - '0';
		}
		byte[] bytes = new byte[length];
		encoded.skipBytes(1).readBytes(bytes).skipBytes(2);
		return bytes;
	}

}
