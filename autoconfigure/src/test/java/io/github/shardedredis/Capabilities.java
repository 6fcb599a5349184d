package io.github.shardedredis;

import java.util.List;

import redis.clients.jedis.Jedis;
import redis.clients.jedis.Protocol;

/** What the server under test can do. */
public final class Capabilities {

	private Capabilities() {
	}

	public static boolean knows(Jedis client, String command) {
		return ((List<?>) client.sendCommand(Protocol.Command.COMMAND, "INFO", command)).get(0) != null;
	}

}
