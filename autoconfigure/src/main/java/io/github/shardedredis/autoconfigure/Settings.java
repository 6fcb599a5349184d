package io.github.shardedredis.autoconfigure;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;

/**
 * Layers of connection settings, such as a node's over the shared ones. The first layer
 * that sets a value wins.
 *
 * @param layers the layers, the highest first
 */
record Settings(List<Layer> layers) {

	static Settings of(String property, ConnectionProperties values) {
		return new Settings(List.of(new Layer(property, values)));
	}

	/** Returns these settings with a higher layer on top. */
	Settings under(String property, ConnectionProperties values) {
		return new Settings(Stream.concat(Stream.of(new Layer(property, values)), this.layers.stream()).toList());
	}

	<T> Optional<T> find(Function<ConnectionProperties, @Nullable T> getter) {
		return layerWith(getter).map((layer) -> getter.apply(layer.values()));
	}

	/** Returns the name of the property that {@link #find} takes the value from. */
	<T> String property(String key, Function<ConnectionProperties, @Nullable T> getter) {
		return layerWith(getter).map(Layer::property).orElse(ShardedRedisProperties.PREFIX) + "." + key;
	}

	private <T> Optional<Layer> layerWith(Function<ConnectionProperties, @Nullable T> getter) {
		return this.layers.stream().filter((layer) -> getter.apply(layer.values()) != null).findFirst();
	}

	int number(String key, Function<ConnectionProperties, @Nullable Integer> getter, int least, int byDefault) {
		int value = find(getter).orElse(byDefault);
		if (value < least) {
			throw new InvalidSettingException(property(key, getter), value + " is too small.",
					"Use " + least + " or more.");
		}
		return value;
	}

	int millis(String key, Function<ConnectionProperties, @Nullable Duration> getter, int least, Duration byDefault) {
		Duration value = find(getter).orElse(byDefault);
		if (value.compareTo(Duration.ofMillis(least)) < 0 || value.compareTo(Duration.ofDays(1)) > 0) {
			throw new InvalidSettingException(property(key, getter), "It is out of range: every wait has an end.",
					"Use a duration from " + least + "ms to 1d.");
		}
		return (int) value.toMillis();
	}

	record Layer(String property, ConnectionProperties values) {
	}

}
