package io.github.shardedredis.reactive;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;

import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.reactivestreams.Publisher;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.data.domain.Range;
import org.springframework.data.geo.Circle;
import org.springframework.data.geo.Distance;
import org.springframework.data.geo.Point;
import org.springframework.data.redis.connection.BitFieldSubCommands;
import org.springframework.data.redis.connection.DataType;
import org.springframework.data.redis.connection.Limit;
import org.springframework.data.redis.connection.ReactiveRedisConnection;
import org.springframework.data.redis.connection.RedisGeoCommands;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.connection.stream.Consumer;
import org.springframework.data.redis.connection.stream.MapRecord;
import org.springframework.data.redis.connection.stream.PendingMessages;
import org.springframework.data.redis.connection.stream.ReadOffset;
import org.springframework.data.redis.connection.stream.RecordId;
import org.springframework.data.redis.connection.stream.StreamOffset;
import org.springframework.data.redis.connection.stream.StreamReadOptions;
import org.springframework.data.redis.core.ReactiveStringRedisTemplate;
import org.springframework.data.redis.core.ScanOptions;
import org.springframework.data.redis.core.script.RedisScript;
import org.springframework.data.redis.domain.geo.GeoReference;
import org.springframework.data.redis.stream.StreamReceiver;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;

/** The same calls on three shards, and with Lettuce on one server, give the same. */
class DifferentialTests {

	private static final Duration SHORT = Duration.ofMillis(100);

	private static final List<String> MANY = IntStream.range(0, 20).mapToObj((i) -> "key" + i).toList();

	private static RedisShards servers;

	private static Application application;

	private static LettuceConnectionFactory lettuce;

	private final List<Function<ReactiveStringRedisTemplate, Publisher<?>>> calls = new ArrayList<>();

	@BeforeAll
	static void start() {
		servers = RedisShards.start(4);
		application = new Application(servers.servers().subList(0, 3));
		lettuce = new LettuceConnectionFactory(servers.get(3).host(), servers.get(3).port());
		lettuce.start();
	}

	@AfterAll
	static void stop() {
		lettuce.destroy();
		application.close();
		servers.close();
	}

	@Test
	void strings() {
		call((redis) -> redis.opsForValue().get("a"));
		call((redis) -> redis.opsForValue().set("a", "grüße\r\n$1"));
		call((redis) -> redis.opsForValue().setIfAbsent("a", "other"));
		call((redis) -> redis.opsForValue().setIfPresent("b", "other", Duration.ofHours(1)));
		call((redis) -> redis.opsForValue().getAndSet("a", ""));
		call((redis) -> redis.opsForValue().get("a"));
		call((redis) -> redis.opsForValue().append("a", "x".repeat(300_000)));
		call((redis) -> redis.opsForValue().get("a").map(String::length));
		call((redis) -> redis.opsForValue().get("a", 1, 3));
		call((redis) -> redis.opsForValue().increment("a"));
		call((redis) -> redis.opsForValue().increment("n", 2.5));
		call((redis) -> redis.opsForValue().decrement("m", 7));
		call((redis) -> redis.opsForValue().getAndDelete("m"));
		call((redis) -> redis.opsForValue().getAndExpire("n", Duration.ofHours(1)));
		call((redis) -> redis.opsForValue().setBit("bits", 9, true));
		call((redis) -> redis.opsForValue().getBit("bits", 9));
		call((redis) -> redis.opsForValue()
			.bitField("bits", BitFieldSubCommands.create().get(BitFieldSubCommands.BitFieldType.UINT_8).valueAt(8)));
		call((redis) -> redis.opsForValue().multiSet(Map.of("key1", "1", "key2", "2", "key7", "7", "key9", "9")));
		call((redis) -> redis.opsForValue().multiGet(MANY));
		call((redis) -> redis.opsForValue().multiGet(List.of()));
		call((redis) -> redis.opsForValue().multiGet(List.of("key1", "key2", "key1")));
		call((redis) -> redis.opsForValue().multiSetIfAbsent(Map.of("{t}1", "1", "{t}2", "2")));
		compare();
	}

	@Test
	void keys() {
		MANY.forEach((key) -> call((redis) -> redis.opsForValue().set(key, key)));
		call((redis) -> redis.keys("key1*").sort());
		call((redis) -> redis.scan().distinct().sort());
		call((redis) -> redis.scan(ScanOptions.scanOptions().match("key1*").count(2).build()).distinct().sort());
		call((redis) -> redis.scan(ScanOptions.scanOptions().type(DataType.HASH).build()));
		call((redis) -> redis.countExistingKeys(MANY));
		call((redis) -> redis.expire("key1", Duration.ofHours(1)));
		MANY.forEach((key) -> call((redis) -> redis.rename(key, "new" + key)));
		call((redis) -> redis.getExpire("newkey1").map((left) -> left.toMinutes() > 50));
		call((redis) -> redis.persist("newkey1"));
		call((redis) -> redis.rename("missing", "newkey2"));
		MANY.forEach((key) -> call((redis) -> redis.copy("new" + key, key, false)));
		call((redis) -> redis.renameIfAbsent("key1", "key2"));
		call((redis) -> redis.type("key3"));
		call((redis) -> redis.hasKey("key3"));
		call((redis) -> redis.randomKey().hasElement());
		call((redis) -> redis.delete(MANY.toArray(String[]::new)));
		call((redis) -> redis.unlink("newkey1", "newkey2", "newkey3", "missing"));
		call((redis) -> redis.execute((connection) -> connection.serverCommands().dbSize()));
		call((redis) -> redis.execute(ReactiveRedisConnection::ping));
		call((redis) -> redis.execute((connection) -> connection.serverCommands().getClientList().hasElements()));
		call((redis) -> redis.execute((connection) -> connection.serverCommands().lastSave().hasElement()));
		call((redis) -> redis.execute((connection) -> connection.serverCommands().getConfig("maxmemory-policy")));
		call((redis) -> redis.execute((connection) -> connection.serverCommands().info().hasElement()));
		call((redis) -> redis.execute((connection) -> connection.serverCommands().time().hasElement()));
		compare();
	}

	@Test
	void lists() {
		call((redis) -> redis.opsForList().leftPop("{l}"));
		call((redis) -> redis.opsForList().leftPop("{l}", 2));
		call((redis) -> redis.opsForList().leftPop("{l}", Duration.ofSeconds(1)));
		call((redis) -> redis.opsForList().rightPushAll("{l}", "a", "b", "c", "d", "e", "f", "g"));
		call((redis) -> redis.opsForList().indexOf("{l}", "c"));
		call((redis) -> redis.opsForList().indexOf("{l}", "z"));
		call((redis) -> redis.opsForList().set("{l}", 20, "z"));
		call((redis) -> redis.opsForList().rightPop("{l}", Duration.ofSeconds(1)));
		call((redis) -> redis.opsForList().leftPop("{l}", 2));
		call((redis) -> redis.opsForList().rightPopAndLeftPush("{l}", "{l}2", Duration.ofSeconds(1)));
		call((redis) -> redis.opsForList().trim("{l}", 0, 1));
		call((redis) -> redis.opsForList().range("{l}", 0, -1));
		call((redis) -> redis.opsForValue().get("{l}"));
		compare();
	}

	@Test
	void hashesAndSets() {
		call((redis) -> redis.opsForHash().entries("h"));
		call((redis) -> redis.opsForHash().putAll("h", new TreeMap<>(Map.of("a", "1", "b", "2"))));
		call((redis) -> redis.opsForHash().increment("h", "a", 1.5));
		call((redis) -> redis.opsForHash().multiGet("h", List.of("a", "missing", "b")));
		call((redis) -> redis.opsForHash().entries("h"));
		call((redis) -> redis.opsForHash().scan("h"));
		call((redis) -> redis.opsForHash().keys("h"));
		call((redis) -> redis.opsForHash().randomEntries("h", 5).map(String::valueOf).sort());
		call((redis) -> redis.opsForHash().randomEntry("missing"));
		call((redis) -> redis.opsForHash().remove("h", "a"));
		call((redis) -> redis.opsForHash().randomEntry("h"));
		MANY.forEach((key) -> call((redis) -> redis.opsForSet().add(key, "all", key)));
		call((redis) -> redis.opsForSet().union(MANY).sort());
		call((redis) -> redis.opsForSet().intersect(MANY));
		call((redis) -> redis.opsForSet().difference(MANY));
		call((redis) -> redis.opsForSet().isMember("key1", "all", "none"));
		call((redis) -> redis.opsForSet().scan("key1").sort());
		call((redis) -> redis.opsForSet().pop("key1", 5).sort());
		call((redis) -> redis.opsForSet().pop("key1"));
		call((redis) -> redis.opsForHyperLogLog().add("one", "a", "b"));
		call((redis) -> redis.opsForHyperLogLog().add("two", "b", "c"));
		call((redis) -> redis.opsForHyperLogLog().size("one", "two", "three", "four"));
		compare();
	}

	@Test
	void sortedSetsAndPlaces() {
		MANY.forEach((key) -> call((redis) -> redis.opsForZSet().add(key, "all", 1.5)));
		MANY.forEach((key) -> call((redis) -> redis.opsForZSet().add("key0", key, key.hashCode())));
		call((redis) -> redis.opsForZSet().add("key0", "top", Double.POSITIVE_INFINITY));
		call((redis) -> redis.opsForZSet().score("key0", "top"));
		call((redis) -> redis.opsForZSet().score("key0", "all", "top", "missing"));
		call((redis) -> redis.opsForZSet().incrementScore("key1", "all", Double.NEGATIVE_INFINITY));
		call((redis) -> redis.opsForZSet().randomMembersWithScore("key1", 3));
		call((redis) -> redis.opsForZSet().rangeByScoreWithScores("key0", Range.closed(0.0, 9.0)));
		call((redis) -> redis.opsForZSet().popMin("key1", Duration.ofSeconds(1)));
		call((redis) -> redis.opsForZSet().randomMemberWithScore("missing"));
		call((redis) -> redis.opsForZSet().popMax("missing", 2));
		call((redis) -> redis.opsForZSet().incrementScore("key0", "all", 0.25));
		call((redis) -> redis.opsForZSet().rank("key0", "missing"));
		call((redis) -> redis.opsForZSet().rangeWithScores("key0", Range.closed(0L, -1L)));
		call((redis) -> redis.opsForZSet().reverseRangeByScore("key0", Range.unbounded(), Limit.limit().count(3)));
		call((redis) -> redis.opsForZSet().unionWithScores("key0", MANY));
		call((redis) -> redis.opsForZSet().intersect("key0", MANY));
		call((redis) -> redis.opsForZSet().differenceWithScores("key0", "key5"));
		call((redis) -> redis.opsForZSet().scan("key0"));
		call((redis) -> redis.opsForZSet().randomMemberWithScore("key2"));
		call((redis) -> redis.opsForZSet().popMin("key0"));
		call((redis) -> redis.opsForZSet().popMax("key0", 2));
		call((redis) -> redis.opsForZSet().popMin("missing"));
		call((redis) -> redis.opsForZSet().popMax("key0", Duration.ofSeconds(1)));
		call((redis) -> redis.opsForZSet().popMax("missing", SHORT));
		call((redis) -> redis.opsForGeo().add("geo", Map.of("a", new Point(13.3, 38.1), "b", new Point(15, 37.5))));
		call((redis) -> redis.opsForGeo().position("geo", "a", "missing", "b"));
		call((redis) -> redis.opsForGeo().distance("geo", "a", "b"));
		call((redis) -> redis.opsForGeo().distance("geo", "a", "missing"));
		call((redis) -> redis.opsForGeo().position("missing", "a"));
		call((redis) -> redis.opsForGeo().search("geo", GeoReference.fromMember("a"), new Distance(500_000)));
		call((redis) -> redis.opsForGeo().hash("geo", "a", "missing"));
		call((redis) -> redis.opsForGeo()
			.radius("geo", new Circle(14, 38, 500_000),
					RedisGeoCommands.GeoRadiusCommandArgs.newGeoRadiusArgs()
						.includeCoordinates()
						.includeDistance()
						.sortAscending()));
		compare();
	}

	@Test
	@SuppressWarnings("unchecked")
	void streams() {
		Consumer reader = Consumer.from("group", "reader");
		StreamOffset<String> unread = StreamOffset.create("s", ReadOffset.lastConsumed());
		call((redis) -> redis.opsForStream().read(StreamOffset.fromStart("s")));
		call((redis) -> redis.opsForStream().read(StreamReadOptions.empty().block(SHORT), StreamOffset.latest("s")));
		for (String stream : List.of("s", "t", "u", "v")) {
			IntStream.of(1, 2, 3)
				.mapToObj((id) -> MapRecord.create(stream, Map.of("n", "v" + id)).withId(RecordId.of(id, 0)))
				.forEach((entry) -> call((redis) -> redis.opsForStream().add(entry)));
		}
		call((redis) -> redis.opsForStream().range("s", Range.unbounded()));
		call((redis) -> redis.opsForStream()
			.read(StreamOffset.fromStart("s"), StreamOffset.fromStart("t"), StreamOffset.fromStart("u"),
					StreamOffset.fromStart("v")));
		call((redis) -> redis.opsForStream().createGroup("s", ReadOffset.from("0"), "group"));
		call((redis) -> redis.opsForStream().createGroup("s", ReadOffset.from("0"), "group"));
		call((redis) -> redis.opsForStream().pending("s", "group"));
		call((redis) -> redis.opsForStream().read(reader, StreamReadOptions.empty().block(SHORT), unread));
		call((redis) -> redis.opsForStream().read(reader, unread));
		call((redis) -> redis.opsForStream().acknowledge("s", "group", "1-0"));
		call((redis) -> redis.opsForStream().pending("s", "group"));
		call((redis) -> redis.opsForStream().pending("s", "group", Range.unbounded(), 9).map(PendingMessages::size));
		call((redis) -> redis.opsForStream().claim("s", "group", "other", Duration.ZERO, RecordId.of("2-0")));
		call((redis) -> redis.opsForStream().delete("s", "3-0"));
		call((redis) -> redis.opsForStream().read(reader, StreamOffset.fromStart("s")));
		call((redis) -> redis.opsForStream().groups("s").map((group) -> group.groupName() + group.pendingCount()));
		call((redis) -> redis.opsForStream()
			.consumers("s", "group")
			.map((one) -> one.consumerName() + one.pendingCount()));
		call((redis) -> redis.opsForStream().reverseRange("s", Range.unbounded()));
		call((redis) -> redis.opsForStream().info("s").map((info) -> info.streamLength() + info.lastGeneratedId()));
		call((redis) -> StreamReceiver.create(redis.getConnectionFactory())
			.receive(StreamOffset.fromStart("t"))
			.take(3));
		compare();
	}

	@Test
	void scripts() {
		script("return redis.call('incrby', KEYS[1], ARGV[1])", Long.class);
		script("return redis.call('incrby', KEYS[1], ARGV[1])", Long.class);
		script("return redis.call('get', KEYS[1])", String.class);
		script("return redis.call('set', '{' .. KEYS[1] .. '}built', 1)", String.class);
		call((redis) -> redis.execute((connection) -> connection.scriptingCommands()
			.scriptLoad(StandardCharsets.UTF_8.encode("return 1"))
			.flatMapMany((sha) -> connection.scriptingCommands().scriptExists(List.of(sha, "0".repeat(40))))));
		script("return {redis.call('set', KEYS[1], 1), false, 2}", List.class);
		script("return true", Boolean.class);
		script("return false", Boolean.class);
		script("return nil", String.class);
		script("return {1, 'two', {3, 'four'}, {}}", List.class);
		script("return redis.error_reply('ERR mine')", String.class);
		compare();
	}

	private void script(String text, Class<?> type) {
		call((redis) -> redis.execute(RedisScript.of(text, type), List.of("key"), List.of("5")));
	}

	private void call(Function<ReactiveStringRedisTemplate, Publisher<?>> call) {
		this.calls.add(call);
	}

	private void compare() {
		List<String> expected = outcomes(new ReactiveStringRedisTemplate(lettuce));
		List<String> actual = outcomes(application.redis);
		IntStream.range(0, expected.size())
			.forEach((i) -> assertThat(actual.get(i)).as("call %d", i).isEqualTo(expected.get(i)));
	}

	private List<String> outcomes(ReactiveStringRedisTemplate redis) {
		redis.execute((connection) -> connection.serverCommands().flushAll()).blockLast(Application.PATIENCE);
		return IntStream.range(0, this.calls.size())
			.mapToObj((i) -> Flux.defer(() -> this.calls.get(i).apply(redis))
				.collectList()
				.map(String::valueOf)
				.onErrorResume((ex) -> Mono.just(ex.getClass() + " " + NestedExceptionUtils.getMostSpecificCause(ex)))
				.timeout(Application.PATIENCE, Mono.error(() -> unanswered(i)))
				.block())
			.toList();
	}

	private static AssertionError unanswered(int call) {
		AssertionError failure = new AssertionError("Call " + call + " has no answer");
		Thread.getAllStackTraces().forEach((thread, frames) -> {
			Throwable place = new Throwable(thread.getName());
			place.setStackTrace(frames);
			failure.addSuppressed(place);
		});
		return failure;
	}

}
