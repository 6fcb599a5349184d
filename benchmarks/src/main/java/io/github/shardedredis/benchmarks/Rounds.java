package io.github.shardedredis.benchmarks;

import java.io.Serializable;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * The outcomes of repeating one measurement.
 *
 * @param <T> one outcome
 */
record Rounds<T>(List<T> values) implements Serializable {

	static <T> Rounds<T> of(int rounds, Supplier<T> measurement) {
		return new Rounds<>(Stream.generate(measurement).limit(rounds).toList());
	}

	double median(ToDoubleFunction<T> figure) {
		double[] sorted = this.values.stream().mapToDouble(figure).sorted().toArray();
		return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
	}

	/**
	 * Returns the median, and half the range as a share of it.
	 */
	String describe(ToDoubleFunction<T> figure) {
		DoubleSummaryStatistics range = this.values.stream().mapToDouble(figure).summaryStatistics();
		double median = median(figure);
		return Format.amount(median) + " ±" + Format.percent((range.getMax() - range.getMin()) / 2 / median);
	}

}
