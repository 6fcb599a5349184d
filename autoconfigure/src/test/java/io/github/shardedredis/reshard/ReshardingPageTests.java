package io.github.shardedredis.reshard;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import org.junit.jupiter.api.Test;
import org.springframework.util.StringUtils;

import io.github.shardedredis.autoconfigure.ManualPage;
import io.github.shardedredis.reshard.ReshardStatus.Stage;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Runs the examples of {@code docs/resharding.md}.
 */
class ReshardingPageTests extends ReshardFixture {

	@Test
	void runbookGrowsAndDrains() throws Exception {
		App app = app();
		Resharder resharder = app.resharder();
		ReshardPlan plan = resharder.plan();
		for (ReshardPlan.Move move : plan.moves()) {
			System.out.printf("%s -> %s: %d keys, %d bytes%n", move.from(), move.to(), move.keys(), move.bytes());
		}
		plan.obstacles().forEach(System.out::println);
		// Enough keys to outlast a busy machine at the example's speed.
		app.redis()
			.opsForValue()
			.multiSet(IntStream.range(0, 60_000).boxed().collect(Collectors.toMap((i) -> "more" + i, (i) -> "")));
		CompletableFuture<Void> done = resharder.start(ReshardOptions.DEFAULTS.withKeysPerSecond(500));
		app.awaitStage(Stage.MOVING);
		ReshardStatus status = resharder.status();
		System.out.printf("%s: %d of %d keys, %s left%n", status.stage(), status.keysMoved(), status.keysTotal(),
				status.remaining());
		resharder.throttle(0);
		result(done);
		resharder.start(ReshardOptions.DEFAULTS.withWeights(Map.of("shard-0", 0))).join();
		assertThat(app.instance().factory().getShardNames()).containsExactly("shard-1", TARGET);
		assertThat(app.status().stage()).isEqualTo(Stage.PENDING);
		assertIntact(app);
	}

	@Test
	void javaOfThePageIsThatOfThisTest() throws IOException {
		String source = StringUtils.trimAllWhitespace(
				Files.readString(Path.of("src/test/java", getClass().getName().replace('.', '/') + ".java")));
		assertThat(examples("java")).isNotEmpty().map(StringUtils::trimAllWhitespace).allMatch(source::contains);
	}

	@Test
	void grantsOfTheManualAreEnough() throws Exception {
		List<String> grants = ManualPage.of("failures.md").blocks("acl");
		String[] rules = ("on >secret +mget +blpop +rpush +client|id +client|unblock " + grants.get(0) + grants.get(3))
			.split("\\s+");
		AFTER.shards().forEach((shard) -> on(shard.name(), (client) -> client.aclSetUser("app", rules)));
		String list = movingKey("list");
		App app = app(threeShards().client((name, settings) -> settings.user("app").password("secret")));
		Future<String> popped = inBackground(() -> app.redis().opsForList().leftPop(list, PATIENCE));
		eventually().until(() -> on(oldOwner(list), (client) -> client.info("clients")).contains("blocked_clients:1"));
		assertThat(app.resharder().plan().obstacles()).isEmpty();
		result(app.resharder().start());
		app.redis().opsForList().rightPush(list, "element");
		assertThat(result(popped)).isEqualTo("element");
		assertIntact(app);
	}

	private static List<String> examples(String language) throws IOException {
		return Pattern.compile("```" + language + "\\R(.*?)```", Pattern.DOTALL)
			.matcher(Files.readString(Path.of("../docs/resharding.md")))
			.results()
			.map((block) -> block.group(1))
			.toList();
	}

}
