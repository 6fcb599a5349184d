package io.github.shardedredis.shard;

import java.util.List;

import org.springframework.util.Assert;
import redis.clients.jedis.JedisClientConfig;

/**
 * Where a shard's server is found.
 */
public sealed interface ShardAddress {

	/**
	 * A server at a fixed host and port.
	 *
	 * @param host a host name or IP address, without brackets
	 * @param port the TCP port
	 */
	record Server(String host, int port) implements ShardAddress {

		@Override
		public String toString() {
			return (this.host.contains(":") ? "[" + this.host + "]" : this.host) + ":" + this.port;
		}

	}

	/**
	 * Whichever server a group of Sentinels names as the master.
	 *
	 * @param master the name under which the Sentinels monitor it
	 * @param sentinels the Sentinels to ask, in order
	 * @param clientConfig credentials, timeouts and TLS for the Sentinels themselves
	 */
	record Sentinel(String master, List<Server> sentinels, JedisClientConfig clientConfig) implements ShardAddress {

		public Sentinel {
			sentinels = List.copyOf(sentinels);
			Assert.notEmpty(sentinels, "List at least one Sentinel");
		}

		@Override
		public String toString() {
			return "sentinel:" + this.master;
		}

	}

}
