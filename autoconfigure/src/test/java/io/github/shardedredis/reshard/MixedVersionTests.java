package io.github.shardedredis.reshard;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.Capabilities;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.test.RedisServer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

/**
 * Migrates to a server of another version or make. The environment variable
 * {@code OTHER_REDIS_SERVER} gives the path of its executable.
 */
class MixedVersionTests extends ReshardFixture {

	private final int port = RedisServer.freePort();

	private App startMigration(Path directory) throws IOException {
		String executable = System.getenv("OTHER_REDIS_SERVER");
		assumeThat(executable).as("OTHER_REDIS_SERVER").isNotNull();
		Process server = new ProcessBuilder(executable, "--bind", "127.0.0.1", "--port", "" + this.port, "--save", "")
			.directory(directory.toFile())
			.redirectOutput(ProcessBuilder.Redirect.DISCARD)
			.start();
		closing(server::destroy);
		eventually().ignoreExceptions().until(() -> onOther(Jedis::ping) != null);
		return app(twoShards().node(Shard.named(TARGET, 1), "127.0.0.1", this.port).ring((shards) -> AFTER));
	}

	private <T> T onOther(Function<Jedis, T> action) {
		try (Jedis client = new Jedis("127.0.0.1", this.port)) {
			return action.apply(client);
		}
	}

	@Test
	void drainsOntoTheOtherServer(@TempDir Path directory) throws Exception {
		App app = startMigration(directory);
		on(oldOwner("{t}"), (client) -> SampleValues.fill(client, "{t}", 20));
		List<Object> before = on(oldOwner("{t}"), (client) -> SampleValues.content(client, "{t}"));
		result(app.resharder().start(ReshardOptions.DEFAULTS.withWeights(Map.of("shard-0", 0, "shard-1", 0))));
		assertThat(onOther((client) -> SampleValues.content(client, "{t}")).toArray()).isEqualTo(before.toArray());
		assertIntact(app);
	}

	@Test
	void copiesAndRenamesOntoTheOtherServer(@TempDir Path directory) throws Exception {
		App app = startMigration(directory);
		result(app.resharder().start());
		String from = "{" + firstKey("t", (key) -> !moves(key)) + "}";
		String to = "{" + movingKey("t") + "}";
		on(oldOwner(from), (client) -> SampleValues.fill(client, from, 20));
		List<Object> before = on(oldOwner(from), (client) -> SampleValues.content(client, from));
		for (String key : on(oldOwner(from), (client) -> client.keys(from + "*"))) {
			assertThat(app.redis().copy(key, key.replace(from, to + "copy:"), false)).isTrue();
			app.redis().rename(key, key.replace(from, to));
		}
		for (String prefix : List.of(to, to + "copy:")) {
			assertThat(onOther((client) -> SampleValues.content(client, prefix)).toArray()).isEqualTo(before.toArray());
		}
	}

	@Test
	void fieldThatExpiresKeepsItsTtlOrIsNamed(@TempDir Path directory) throws Exception {
		App app = startMigration(directory);
		assumeThat(on(TARGET, (client) -> Capabilities.knows(client, "HPEXPIRE")).booleanValue()).as("HPEXPIRE")
			.isTrue();
		String key = movingKey("hash");
		on(oldOwner(key), (client) -> List.of(client.hset(key, "f", "v"), client.hexpire(key, 600, "f")));
		if (onOther((client) -> Capabilities.knows(client, "HPEXPIRE"))) {
			result(app.resharder().start());
			assertThat(onOther((client) -> client.httl(key, "f")).get(0)).isBetween(500L, 601L);
		}
		else {
			assertThat(app.resharder().plan().obstacles()).singleElement()
				.asString()
				.contains(key, "fields that expire");
		}
	}

}
