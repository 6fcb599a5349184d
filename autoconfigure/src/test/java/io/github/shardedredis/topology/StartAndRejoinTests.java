package io.github.shardedredis.topology;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.Instance;
import io.github.shardedredis.ring.Placement;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.test.Relay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

/**
 * The record does not get in the way of first starts, restarts and outages.
 */
@ExtendWith(OutputCaptureExtension.class)
class StartAndRejoinTests extends OnServers {

	private static final String RING = "a=0 b=1 c=2";

	private static final int ROUNDS = 4;

	@ParameterizedTest
	@ValueSource(strings = { RING, "c=2 b=1*2 a=0" })
	void firstStartsAtOnceAllServeOneRing(String otherList) throws Exception {
		for (int round = 0; round < ROUNDS; round++) {
			List<Instance> serving = race(RING, otherList, RING, otherList);
			assertThat(serving).hasSize(4);
			assertShareTheirKeys(serving);
			reset();
		}
	}

	@ParameterizedTest
	@ValueSource(strings = { "a=0 b=1", "b=1 c=2 d=3", "a=0 b=2 c=1" })
	void firstStartsAtOnceWithClashingListsNeverSplitTheServers(String otherList) throws Exception {
		for (int round = 0; round < ROUNDS; round++) {
			List<Instance> serving = race(RING, otherList, otherList);
			// Each list can hold a server that the other needs, so that all give up.
			assertShareTheirKeys(serving.isEmpty() ? List.of(start(RING)) : serving);
			for (int server = 0; server < 4; server++) {
				assertThat(recordOn(server).toString()).doesNotContain("forming");
			}
			reset();
		}
	}

	/** Returns the instances that were not refused. */
	private List<Instance> race(String... lists) throws Exception {
		CyclicBarrier barrier = new CyclicBarrier(lists.length);
		List<Instance> serving = new CopyOnWriteArrayList<>();
		ExecutorService threads = Executors.newCachedThreadPool();
		List<Future<LayoutException>> starts = Stream.of(lists).map((list) -> threads.submit(() -> {
			barrier.await();
			return catchThrowableOfType(LayoutException.class, () -> serving.add(start(list)));
		})).toList();
		threads.shutdown();
		for (Future<LayoutException> start : starts) {
			start.get(60, TimeUnit.SECONDS);
		}
		return serving;
	}

	private static void assertShareTheirKeys(List<Instance> instances) {
		instances.get(0)
			.template()
			.opsForValue()
			.multiSet(KEYS.stream().collect(Collectors.toMap(String::new, String::new)));
		instances.forEach(OnServers::assertServesAll);
	}

	@Test
	void firstStartWithAShardDownSaysWhyAndServesOnceItAnswers() {
		kill(1);
		Instance instance = start(RING);
		assertThat(status(instance).phase()).isEqualTo(Phase.FORMING);
		assertThatExceptionOfType(ShardUnavailableException.class).isThrownBy(() -> read(instance, "a"))
			.withMessageContainingAll("Nothing is served until shard 'b'", "a first start must see every node");
		assertThat(on(0, Jedis::dbSize)).isZero();
		bringBack(1);
		eventually(() -> assertShareTheirKeys(List.of(instance)));
	}

	@Test
	void refusalThatComesAfterTheStartIsLogged(CapturedOutput log) {
		fill(nodes(RING).layout(LayoutOptions.UNRECORDED).ring(placed(Placement.JEDIS_2)));
		takeDown(1);
		Instance instance = start(RING);
		bringBack(1);
		eventually(() -> assertThat(log).contains("They fit 'placement: jedis-2"));
		assertThatExceptionOfType(LayoutException.class).isThrownBy(() -> read(instance, "a"));
	}

	@Test
	void failedFirstStartLeavesNoClaimInTheWayOfACorrectedList() {
		assertThat(refusal("a=0 b=0")).hasMessageContaining("no two nodes may lead to one database");
		try (RedisServer replica = RedisServer.start("--replicaof", "127.0.0.1", "" + RedisServer.freePort())) {
			Instance mistaken = start(nodes("a=0").node("b", replica));
			assertThat(status(mistaken).problem()).contains("READONLY");
			// Or the instance might be closed in the middle of its next try.
			replica.stop();
			eventually(() -> assertThat(status(mistaken).problem()).contains("must see every node"));
			mistaken.close();
		}
		assertShareTheirKeys(List.of(start("a=0 b=1")));
	}

	@Test
	void firstStartThatDiedHalfWayIsFinishedByTheNext() {
		start(RING).close();
		on(1, Jedis::flushAll);
		on(2, Jedis::flushAll);
		turnIntoClaim(0);
		assertShareTheirKeys(List.of(start(RING)));
	}

	@Test
	void claimThatLostTheRaceRefusesNobody() {
		fill(nodes("b=1"));
		start("a=0 c=2").close();
		turnIntoClaim(0);
		turnIntoClaim(2);
		assertServesAll(start(RING));
	}

	@Test
	void swappedListIsRefusedWhileAFirstStartIsEnding() {
		start(RING).close();
		turnIntoClaim(1);
		turnIntoClaim(2);
		assertThat(refusal("a=0 b=2 c=1")).hasMessageContaining("holds the keys of shard 'c'");
	}

	private static void turnIntoClaim(int server) {
		String body = held(server, "body").replace("stable", "forming");
		on(server, (client) -> client.hset(RECORD, Map.of("epoch", "1", "body", body)));
	}

	@Test
	void laterStartWithShardsDownServesTheOthers() {
		fill(nodes(RING));
		takeDown(0);
		takeDown(1);
		Instance instance = start(RING);
		assertServes(instance, "c");
		assertThatExceptionOfType(ShardUnavailableException.class).isThrownBy(() -> read(instance, "a"));
		bringBack(0);
		bringBack(1);
		eventually(() -> assertServesAll(instance));
	}

	@Test
	void shardThatRestartsEmptyRejoins(CapturedOutput log) {
		Instance instance = fillAndKeep(nodes(RING));
		kill(1);
		bringBack(1);
		eventually(() -> assertThat(read(instance, "b")).isNull());
		assertThat(held(1, "shard")).isEqualTo("b");
		assertServes(instance, "a");
		eventually(() -> assertThat(log.getAll()).containsOnlyOnce("had lost its layout record"));
	}

	@Test
	void shardThatWasEmptiedBetweenTwoStartsRejoins() {
		fill(nodes(RING));
		on(0, Jedis::flushAll);
		assertThat(read(start(RING), "a")).isNull();
		assertThat(held(0, "ring")).isEqualTo(held(1, "ring"));
	}

	@Test
	void allShardsThatRestartEmptyRejoin() {
		Instance instance = fillAndKeep(nodes(RING));
		String ring = held(0, "ring");
		IntStream.range(0, 3).forEach(this::kill);
		IntStream.range(0, 3).forEach(this::bringBack);
		eventually(() -> assertShareTheirKeys(List.of(instance)));
		assertThat(held(2, "ring")).isEqualTo(ring);
		assertServesAll(start(RING));
	}

	@Test
	void runningInstanceFollowsARingThatWasFormedAnewWhileAnAddedNodeIsDown() {
		start("a=0 b=1").close();
		kill(2);
		Instance old = start(RING);
		// As if both had restarted empty, and a new instance had been there first.
		fill(nodes("a=3 b=4*2"));
		for (int server = 0; server < 2; server++) {
			Map<String, String> record = recordOn(server + 3);
			on(server, (client) -> client.hset(RECORD, record));
		}
		eventually(() -> assertThat(old.factory().getRing().shards()).contains(Shard.named("b", 2)));
		fill(nodes("a=0 b=1*2"));
		assertServesAll(old);
	}

	@Test
	void emptyShardWaitsForAWitness() {
		Instance instance = fillAndKeep(nodes("a=0 b=1"));
		takeDown(0);
		kill(1);
		bringBack(1);
		eventually(() -> assertThatExceptionOfType(LayoutException.class).isThrownBy(() -> read(instance, "b"))
			.withMessageContainingAll("no answer from [a]", "rejoins by itself"));
		bringBack(0);
		eventually(() -> assertThat(read(instance, "b")).isNull());
	}

	@Test
	void evictedRecordIsRestoredEvenOnAFullServer() {
		Instance instance = fillAndKeep(nodes(RING));
		try {
			on(1, (client) -> client.configSet("maxmemory", "1"));
			on(1, (client) -> client.del(RECORD));
			assertServesAll(instance);
			eventually(() -> assertThat(held(1, "shard")).isEqualTo("b"));
		}
		finally {
			on(1, (client) -> client.configSet("maxmemory", "0"));
		}
	}

	@Test
	void startAfterEveryRecordWasEvictedChecksTheKeys() {
		fill(nodes(RING));
		IntStream.range(0, 3).forEach((server) -> on(server, (client) -> client.del(RECORD)));
		assertThat(refusal(RING + " d=3")).hasMessageContaining("They fit the nodes [a, b, c] alone");
		assertServesAll(start(RING));
	}

	@Test
	void twoApplicationsShareARingByDifferentAddresses() {
		Instance shop = fillAndKeep(nodes(RING).client((name, client) -> client.clientName("shop")));
		try (Relay relay = Relay.to(server(1))) {
			Instance billing = start(nodes("a=0 c=2").node(Shard.named("b", 1), relay.host(), relay.port()));
			assertServesAll(billing);
			assertServesAll(shop);
			kill(1);
			bringBack(1);
			eventually(() -> assertShareTheirKeys(List.of(billing, shop)));
			assertThat(status(shop).epoch()).isEqualTo(3);
			billing.close();
		}
		assertServesAll(start(RING));
	}

	@Test
	void blockedPopOutlastsAStartThatRecordsAnotherAddress() throws Exception {
		Instance shop = start("a=0");
		CompletableFuture<String> pop = CompletableFuture
			.supplyAsync(() -> shop.template().opsForList().leftPop("jobs", Duration.ofSeconds(60)));
		eventually(() -> assertThat(shop.factory().getShardStatuses().get(0).blocked()).isOne());
		try (Relay relay = Relay.to(server(0));
				Instance billing = start(new Instance().node(Shard.named("a", 1), relay.host(), relay.port()))) {
			eventually(() -> assertThat(status(shop).epoch()).isEqualTo(3));
			billing.template().opsForList().rightPush("jobs", "job");
			assertThat(pop.get(60, TimeUnit.SECONDS)).isEqualTo("job");
		}
	}

	@Test
	void twoRingsShareServersInDifferentDatabases() {
		fill(nodes(RING));
		fill(nodes("x=1 y=0").client((name, client) -> client.database(1)));
		assertServesAll(start(RING));
	}

	private static String held(int server, String field) {
		return recordOn(server).get(field);
	}

}
