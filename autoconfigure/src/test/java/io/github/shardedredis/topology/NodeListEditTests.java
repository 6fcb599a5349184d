package io.github.shardedredis.topology;

import java.util.Map;
import java.util.concurrent.TimeUnit;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.Instance;
import io.github.shardedredis.reshard.ReshardOptions;
import io.github.shardedredis.ring.KeyHash;
import io.github.shardedredis.ring.Placement;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.shard.ShardUnavailableException;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

/**
 * No edit of the node list ends in a silent miss.
 */
@ExtendWith(OutputCaptureExtension.class)
class NodeListEditTests extends OnServers {

	private static final String RING = "a=0 b=1 c=2";

	@ParameterizedTest
	@CsvSource({ "c=2 a=0 b=1, false", "a=0 b=1 c=2 d=3, true", "a=0 b=1*3 c=2, true", "a=0 b=1*0 c=2, true",
			"a=0 b=1 c=2 d=3*0, false" })
	void listThatAccountsForEveryShardIsServedByTheRecord(String list, boolean pending, CapturedOutput log) {
		fill(nodes(RING));
		Instance edited = start(list);
		assertServesAll(edited);
		assertThat(status(edited).reshardPending()).isEqualTo(pending);
		assertThat(status(edited).problem()).isNull();
		assertThat(states(edited)).containsOnly(ShardState.UP);
		assertThat(log.getAll().contains("A reshard is pending")).isEqualTo(pending);
	}

	@ParameterizedTest
	@CsvSource({ "JEDIS_3, MURMUR, false", "JEDIS_2, MD5, false", "JEDIS_2, MURMUR, true", "BALANCED, MURMUR, true" })
	void otherPlacementHashOrTagsAreServedByTheRecord(Placement placement, KeyHash hash, boolean tags) {
		fill(nodes(RING).ring(placed(Placement.JEDIS_2)));
		Instance edited = start(nodes(RING).ring(placed(placement, hash, tags)));
		assertServesAll(edited);
		assertThat(status(edited).reshardPending()).isTrue();
	}

	@Test
	void reorderedUnnamedJedisNodesAreServedByTheRecord() {
		fill(nodes("=0 =1 =2").ring(placed(Placement.JEDIS_2)));
		Instance edited = start(nodes("=2 =0 =1").ring(placed(Placement.JEDIS_2)));
		assertServesAll(edited);
		assertThat(status(edited).reshardPending()).isTrue();
	}

	@ParameterizedTest
	@CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
			a=0 x=1 c=2     | holds the keys of shard 'b' | name: b
			a=0 =1 c=2      | holds the keys of shard 'b' | name: b
			a=0 b=2 c=1     | holds the keys of shard 'c' | correct its address
			a=0 b=1 c=2 d=1 | holds the keys of shard 'b' | no two nodes may lead to one database
			a=0 c=2         | lacks [b]                   | give it weight 0 and reshard
			b=1             | lacks [a, c]                | a profile or an environment variable
			=1              | holds the keys of shard 'b' | name: b
			a=0 b=3 c=2     | recorded at another address | Correct the node's address
			""")
	void anyOtherListIsRefusedAndChangesNothing(String list, String problem, String cure) {
		fill(nodes(RING));
		Map<String, String> record = recordOn(1);
		LayoutException refusal = refusal(list);
		assertThat(refusal.getProblem()).contains(problem);
		assertThat(refusal.getCure()).contains(cure);
		assertThat(recordOn(1)).isEqualTo(record);
		assertThat(on(3, Jedis::dbSize)).isZero();
		assertServesAll(start(RING));
	}

	@Test
	void swappedAddressesAreRefusedAlthoughBothRecordsWereEvicted() {
		fill(nodes(RING));
		on(1, (client) -> client.del(RECORD));
		on(2, (client) -> client.del(RECORD));
		assertThat(refusal("a=0 b=2 c=1")).hasMessageContaining("recorded at another address");
	}

	@ParameterizedTest
	@ValueSource(strings = { "a=0 b=4 c=2", "a=0 b=1 c=2 d=4" })
	void serverOfAnotherRingIsRefused(String list) {
		fill(nodes(RING));
		fill(nodes("a=3 b=4"));
		assertThat(refusal(list)).hasMessageContainingAll(server(4).address() + ") belongs to another ring",
				recordOn(4).get("ring") + " of [a, b]", recordOn(0).get("ring") + " of [a, b, c]");
	}

	@ParameterizedTest
	@ValueSource(strings = { "b=1 c=2", "a=1" })
	void listOfNodesThatOwnNothingYetIsRefused(String list) {
		fill(nodes("a=0").layout(LayoutOptions.UNRECORDED));
		start(RING).close();
		assertThat(refusal(list)).hasMessageContainingAll("of [a]", "lacks every server");
		assertServesAll(start(RING));
	}

	@Test
	void nodeThatWasListedByMistakeCanBePutToAnotherUse() {
		fill(nodes("a=0"));
		start("a=0 b=1 c=2").close();
		start("x=3").close();
		assertThat(refusal("x=3 y=1 z=2").getCure()).contains("delete its key " + RECORD).doesNotContain("empty");
		assertThat(refusal("y=1").getCure()).contains("delete their key " + RECORD);
		on(1, (client) -> client.del(RECORD));
		assertServesAll(fillAndKeep(nodes("y=1")));
	}

	@Test
	void nodeThatOwnsNothingCanJoinUnderAnotherName() throws Exception {
		fill(nodes("a=0"));
		start("a=0 b=1").close();
		Instance renamed = start("a=0 c=1");
		resharder(renamed).start().get(60, TimeUnit.SECONDS);
		assertServesAll(renamed);
	}

	@Test
	void copyOnANodeThatOwnsNothingIsKeptCurrent() throws Exception {
		Instance instance = fillAndKeep(nodes("a=0 b=1 c=2*0"));
		resharder(instance).start(ReshardOptions.DEFAULTS.withWeights(Map.of("a", 2))).get(60, TimeUnit.SECONDS);
		eventually(() -> assertThat(recordOn(2)).containsEntry("epoch", recordOn(0).get("epoch")));
	}

	@Test
	void listedNodeWithKeysOfItsOwnIsLeftAlone() {
		fill(nodes(RING));
		on(3, (client) -> client.set("other", "x"));
		assertThat(resharder(start(RING + " d=3")).deleteMisplaced().misplaced()).isZero();
		assertThat(keys(3, "*")).containsExactly("other");
	}

	@Test
	void serverThatMovedWithItsDataIsServed() {
		moveShardB();
		Instance moved = start("a=0 b=3 c=2");
		assertServesAll(moved);
		assertThat(status(moved).reshardPending()).isFalse();
	}

	@Test
	void addressThatAServerHasLeftIsRefused() {
		moveShardB();
		start("a=0 b=3 c=2").close();
		assertThat(refusal(RING)).hasMessageContaining("recorded at another address");
	}

	@Test
	void movedServerRejoinsAfterItRestartsEmpty() {
		moveShardB();
		start("a=0 b=3 c=2").close();
		on(3, Jedis::flushAll);
		assertThat(read(start("a=0 b=3 c=2"), "b")).isNull();
	}

	private void moveShardB() {
		fill(nodes(RING));
		copy(1, 3);
		on(1, Jedis::flushAll);
	}

	@Test
	void unnamedNodeThatMovedIsServedUnderTheNameThatTheRefusalGives() {
		fill(nodes("=0 =1"));
		copy(1, 3);
		assertThat(refusal("=0 =3").getCure()).contains("'name: " + server(1).address() + "'");
		assertServesAll(start("=0 " + server(1).address() + "=3"));
	}

	@Test
	void instancesWithDifferentListsSeeEachOthersWrites() {
		Instance before = start(RING);
		Instance after = fillAndKeep(nodes("d=3 c=2*2 b=1 a=0"));
		assertServesAll(before);
		assertThat(after.factory().getRing()).isEqualTo(before.factory().getRing());
		assertThat(keys(3, "*")).containsExactly(RECORD);
	}

	@Test
	void instanceThatLacksANewShardStopsServing() throws Exception {
		Instance old = fillAndKeep(nodes("a=0 b=1"));
		resharder(start(RING)).start(ReshardOptions.DEFAULTS.forced()).get(60, TimeUnit.SECONDS);
		assertThatExceptionOfType(LayoutException.class).isThrownBy(() -> assertServesAll(old))
			.withMessageContaining("lacks [c]");
	}

	@ParameterizedTest
	@CsvSource({ "4, belongs to another ring", "3, recorded at another address" })
	void wrongServerThatIsDownAtStartIsRefusedWhenItReturns(int wrong, String problem) {
		fill(nodes(RING));
		fill(nodes("b=4"));
		takeDown(wrong);
		Instance edited = start("a=0 b=" + wrong + " c=2");
		assertThatExceptionOfType(ShardUnavailableException.class).isThrownBy(() -> read(edited, "b"));
		bringBack(wrong);
		eventually(() -> assertThat(states(edited)).containsExactly(ShardState.UP, ShardState.FAULTY, ShardState.UP));
		assertThatExceptionOfType(LayoutException.class).isThrownBy(() -> read(edited, "b"))
			.withMessageContaining(problem);
		assertServes(edited, "a");
	}

	@Test
	void swappedServersThatAreDownAtStartAreRefusedWhenTheyReturn() {
		fill(nodes("a=0 b=1 c=2 d=3"));
		takeDown(2);
		takeDown(3);
		Instance edited = start("a=0 b=1 c=3 d=2");
		bringBack(2);
		bringBack(3);
		eventually(() -> assertThat(states(edited).subList(2, 4)).containsOnly(ShardState.FAULTY));
		assertThatExceptionOfType(LayoutException.class).isThrownBy(() -> read(edited, "c"))
			.withMessageContaining("holds the keys of shard 'd'");
	}

	@Test
	void loneRecordOfAnotherRingIsNotTrustedWhileTheOthersAreDown() {
		fill(nodes("a=0 b=1"));
		start("a=3 b=4").close();
		takeDown(0);
		Instance edited = start("a=0 b=4");
		assertThatExceptionOfType(ShardUnavailableException.class).isThrownBy(() -> read(edited, "b"))
			.withMessageContaining("may be the record of another ring");
		bringBack(0);
		eventually(() -> assertThat(status(edited).problem()).contains("belongs to another ring"));
	}

	@Test
	void smallRingThatWasTakenForOursIsGivenUpWhenOursReturns(CapturedOutput log) {
		fill(nodes(RING));
		start("a=4").close();
		takeDown(1);
		takeDown(2);
		Instance edited = start("a=4 b=1 c=2");
		bringBack(1);
		bringBack(2);
		eventually(() -> assertThat(status(edited).problem()).contains("belongs to another ring"));
		assertThatExceptionOfType(LayoutException.class).isThrownBy(() -> assertServesAll(edited));
		eventually(() -> assertThat(log).contains("Serving nothing"));
	}

	@Test
	void addedNodeThatTurnsOutToBeAnotherRingsStopsNothing() {
		fill(nodes(RING));
		start("d=4").close();
		takeDown(4);
		Instance edited = start(RING + " d=4");
		bringBack(4);
		eventually(() -> assertThat(states(edited)).endsWith(ShardState.FAULTY));
		assertThat(resharder(edited).plan().obstacles()).anyMatch((obstacle) -> obstacle.contains("another ring"));
		assertServesAll(edited);
	}

}
