package io.github.shardedredis.internal.preflight;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;

import io.github.shardedredis.reshard.Obstacle;
import io.github.shardedredis.reshard.ReshardOptions;
import io.github.shardedredis.topology.LayoutException;

/**
 * The obstacles and warnings that the checks of one reshard have found.
 */
final class Findings {

	private final Set<String> obstacles = new ConcurrentSkipListSet<>();

	private final Set<String> warnings = new ConcurrentSkipListSet<>();

	private final ReshardOptions options;

	Findings(ReshardOptions options) {
		this.options = options;
	}

	/** Notes an obstacle that cannot be overridden. */
	void refuse(String causeAndCure) {
		this.obstacles.add(causeAndCure);
	}

	/** Notes an obstacle unless it is overridden, and says by which name it can be. */
	void object(Obstacle obstacle, String causeAndCure) {
		if (counts(obstacle)) {
			refuse(causeAndCure + " To go ahead all the same, force '" + obstacle.id() + "'.");
		}
	}

	boolean counts(Obstacle obstacle) {
		return !this.options.overrides(obstacle);
	}

	void warn(String warning) {
		this.warnings.add(warning);
	}

	List<String> obstacles() {
		return List.copyOf(this.obstacles);
	}

	List<String> warnings() {
		return List.copyOf(this.warnings);
	}

	void requireNoObstacle() {
		if (!this.obstacles.isEmpty()) {
			throw new LayoutException(String.join(" ", this.obstacles), "The layout is unchanged.");
		}
	}

}
