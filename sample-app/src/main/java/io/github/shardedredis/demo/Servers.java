package io.github.shardedredis.demo;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.ConfigurationPropertyState;
import org.springframework.core.env.Environment;
import org.springframework.util.Assert;

import io.github.shardedredis.test.RedisServer;

/**
 * The servers that the demo has started, one for each node of {@code application.yml}.
 */
final class Servers implements AutoCloseable {

	private static final List<String> NAMES = List.of("a", "b", "c", "d", "e");

	private static final ConfigurationPropertyName NODES = ConfigurationPropertyName.of("sharded.redis.nodes");

	private final Map<String, RedisServer> servers = new LinkedHashMap<>();

	/**
	 * Returns whether anything overrides the sample's node list. Asking Spring catches
	 * every way to do that, so the user's servers are never taken for the demo's.
	 */
	static boolean areTheUsers(Environment environment) {
		for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
			if (source.getConfigurationProperty(NODES) != null
					|| source.containsDescendantOf(NODES) == ConfigurationPropertyState.PRESENT) {
				ConfigurationProperty first = source.getConfigurationProperty(NODES.append("[0].port"));
				return first == null
						|| !String.valueOf(first.getOrigin()).startsWith("class path resource [application.yml]");
			}
		}
		return true;
	}

	/** Starts the servers, and returns the values for the placeholders of their ports. */
	Map<String, Integer> start() {
		Map<String, Integer> ports = new HashMap<>();
		for (String name : NAMES) {
			RedisServer server = RedisServer.start();
			this.servers.put(name, server);
			ports.put("SHARD_" + name.toUpperCase(Locale.ROOT) + "_PORT", server.port());
		}
		return ports;
	}

	boolean areStarted() {
		return !this.servers.isEmpty();
	}

	RedisServer get(String name) {
		RedisServer server = this.servers.get(name);
		Assert.isTrue(server != null, () -> "The shards are " + NAMES + ".");
		return server;
	}

	@Override
	public void close() {
		this.servers.values().forEach(RedisServer::close);
	}

}
