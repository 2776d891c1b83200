package ctsel.tools;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import org.jacoco.agent.AgentJar;

/**
 * What `collect` needs done in Java. Before the tests, `pack JACOCO TRACE` writes the jars of the two agents. After
 * them, `read FOLDER MODULE...` turns JaCoCo's data in the folder into lcov, and describes the compiled classes there.
 */
public final class Tools {
    public static void main(String[] args) throws IOException {
        if (args[0].equals("pack")) {
            AgentJar.extractTo(new File(args[1]));
            packTracingAgent(args[2]);
            return;
        }
        Path folder = Paths.get(args[1]);
        List<String> modules = List.of(args).subList(2, args.length);
        Lines.convertAll(folder, modules);
        Classes.describeAll(folder.resolve("classes.json"), modules);
    }

    /** The agent's classes are in the folder `boot` beside its jar. */
    private static void packTracingAgent(String jar) throws IOException {
        Manifest manifest = new Manifest();
        Attributes attributes = manifest.getMainAttributes();
        attributes.putValue("Manifest-Version", "1.0");
        attributes.putValue("Premain-Class", "ctsel.trace.Agent");
        attributes.putValue("Boot-Class-Path", "boot");
        attributes.putValue("Can-Retransform-Classes", "true");
        new JarOutputStream(new FileOutputStream(jar), manifest).close();
    }
}
