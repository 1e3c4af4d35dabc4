// Logs the calls that run.sh describes through one of Java's loggers.

import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.logging.ConsoleHandler;
import java.util.logging.Level;
import net.logstash.logback.encoder.LogstashEncoder;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.logging.log4j.core.config.builder.api.ConfigurationBuilderFactory;
import org.jboss.logmanager.formatters.PatternFormatter;
import org.slf4j.LoggerFactory;
import org.springframework.boot.logging.LoggingInitializationContext;
import org.springframework.boot.logging.logback.LogbackLoggingSystem;
import org.springframework.core.env.StandardEnvironment;

public class Writer {
    static final String NAME = "shop.Cart";

    static void pay() {
        var error = new IllegalStateException("card declined: 51", new java.io.IOException("no answer"));
        error.addSuppressed(new RuntimeException("not closed"));
        throw error;
    }

    static void calls(Consumer<String> info, Consumer<String> warn, BiConsumer<String, Throwable> error) {
        info.accept("Order placed");
        warn.accept("Stock: low - 3 [café] left");
        try {
            pay();
        } catch (IllegalStateException thrown) {
            error.accept("Payment failed", thrown);
        }
        info.accept("Stopped");
    }

    static void log4j(String layout, String option, String value) {
        var builder = ConfigurationBuilderFactory.newConfigurationBuilder();
        builder.add(builder.newAppender("out", "Console").add(builder.newLayout(layout).addAttribute(option, value)));
        builder.add(builder.newRootLogger("INFO").add(builder.newAppenderRef("out")));
        var log = Configurator.initialize(builder.build()).getLogger(NAME);
        calls(log::info, log::warn, log::error);
    }

    static void logback() {
        var log = LoggerFactory.getLogger(NAME);
        calls(log::info, log::warn, log::error);
    }

    static void logstash() {
        var context = (LoggerContext) LoggerFactory.getILoggerFactory();
        context.reset();
        var encoder = new LogstashEncoder();
        encoder.setContext(context);
        encoder.start();
        var appender = new ConsoleAppender<ILoggingEvent>();
        appender.setContext(context);
        appender.setEncoder(encoder);
        appender.start();
        context.getLogger("ROOT").addAppender(appender);
        logback();
    }

    static void spring(String structured) {
        System.setProperty("spring.application.name", "shop");
        System.setProperty("logging.structured.format.console", structured);
        var system = new LogbackLoggingSystem(Writer.class.getClassLoader());
        system.beforeInitialize();
        system.initialize(new LoggingInitializationContext(new StandardEnvironment()), null, null);
        logback();
    }

    // Quarkus logs through JBoss Log Manager, with this pattern by default.
    static void quarkus() {
        var handler = new ConsoleHandler();
        handler.setFormatter(new PatternFormatter("%d{yyyy-MM-dd HH:mm:ss,SSS} %-5p [%c{3.}] (%t) %s%e%n"));
        var log = org.jboss.logmanager.LogContext.create().getLogger(NAME);
        log.addHandler(handler);
        Level error = org.jboss.logmanager.Level.ERROR;
        calls(log::info, text -> log.log(org.jboss.logmanager.Level.WARN, text), (text, e) -> log.log(error, text, e));
    }

    public static void main(String[] arguments) {
        switch (arguments[0]) {
            case "log4j" -> log4j("PatternLayout", "pattern", "%d [%t] %-5level %logger{36} - %msg%n");
            case "strimzi" -> log4j("PatternLayout", "pattern", "%d{yyyy-MM-dd HH:mm:ss} %-5p %c:%L - %m%n");
            case "kafka" -> log4j("PatternLayout", "pattern", "[%d] %p %m (%c)%n");
            case "ecs" -> log4j("JsonTemplateLayout", "eventTemplateUri", "classpath:EcsLayout.json");
            case "json" -> log4j("JsonTemplateLayout", "eventTemplateUri", "classpath:JsonLayout.json");
            case "logback" -> logback();
            case "logstash" -> logstash();
            case "spring" -> spring("");
            case "spring-ecs" -> spring("ecs");
            case "quarkus" -> quarkus();
            default -> pay();
        }
    }
}
