package io.github.shardedredis.reshard;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

import org.springframework.util.StringUtils;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.reshard.chaos.LaggingReplica;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * A {@link ReshardFixture} whose servers step back to an earlier state of their own. In
 * {@link #values}, a deleted key has null.
 */
abstract class StepBackFixture extends ReshardFixture {

	static final String SOURCE = "shard-0";

	LaggingReplica replicaOf(String shard) {
		return closing(new LaggingReplica(server(shard), serverArguments()));
	}

	/** Gives every server Redis's default rules for snapshots, and saves every key. */
	void keepSnapshots() {
		for (String shard : shards()) {
			on(shard, (client) -> client.configSet("save", "3600 1 300 100 60 10000"));
			on(shard, Jedis::save);
		}
	}

	boolean isAnnounced(String shard) {
		return StringUtils.hasText(on(shard, (client) -> client.hget("__sharded-redis__:layout", "announced")));
	}

	static List<String> shards() {
		return List.of(SOURCE, "shard-1", TARGET);
	}

	List<String> keysLeaving(String shard) {
		return this.values.keySet().stream().filter((key) -> moves(key) && oldOwner(key).equals(shard)).toList();
	}

	/** Counts the keys of {@link #values} that have their names on a server. */
	int keysOn(String shard) {
		return on(shard, (client) -> client.keys("k*")).size();
	}

	/** Lets a slow reshard end, as soon as its shards take the order. */
	static void unthrottle(App app, Future<Void> done) throws Exception {
		eventually().ignoreExceptions().until(() -> {
			if (!done.isDone()) {
				app.resharder().throttle(0);
			}
			return done.isDone();
		});
		result(done);
	}

	/** Waits until the keys can be read, and then allows no second try. */
	void assertNothingLost(App app) {
		List<String> keys = new ArrayList<>(this.values.keySet());
		List<String> found = eventually().ignoreExceptions()
			.until(() -> app.redis().opsForValue().multiGet(keys), Objects::nonNull);
		List<String> wrong = IntStream.range(0, keys.size())
			.filter((i) -> !Objects.equals(found.get(i), this.values.get(keys.get(i))))
			.mapToObj((i) -> "%s is %s, not %s".formatted(keys.get(i), found.get(i), this.values.get(keys.get(i))))
			.toList();
		assertThat(wrong).withFailMessage(() -> wrong.size() + " keys are wrong: " + wrong.get(0)).isEmpty();
		assertThat(app.resharder().audit().misplaced()).isZero();
	}

}
