package io.github.shardedredis.ring;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

import org.junit.jupiter.api.Test;

import io.github.shardedredis.autoconfigure.ManualPage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

/**
 * Runs the example of {@code docs/placements.md}.
 */
class PlacementsPageTests {

	@Test
	void exampleGivesWhatItsCommentsSay() {
		HashRing ring = HashRing.of(List.of(Shard.named("a", 2), Shard.named("b", 1), Shard.named("c", 1)));
		Shard owner = ring.shardFor("user:{42}:cart");
		assertThat(owner.name()).isEqualTo("a");
		assertThat(ring.preferenceList("user:{42}:cart")).extracting(Shard::name).containsExactly("a", "c", "b");
		assertThat(ring.share(owner)).isCloseTo(0.5, within(0.01));
	}

	@Test
	void javaOfThePageIsThatOfThisTest() throws IOException {
		String source = Files.readString(Path.of("src/test/java", getClass().getName().replace('.', '/') + ".java"));
		assertThat(ManualPage.of("placements.md").blocks("java")).singleElement()
			.satisfies(
					(block) -> assertThat(source).contains(block.lines().map((line) -> line.split(";")[0]).toList()));
	}

}
