// Materials. Light is worked out at each corner and shadows are shapes pressed flat on the ground. Faceted art loses
// nothing by that, and it leaves so little to do for each pixel that a machine with no GPU keeps the whole look.

import {
  type BufferGeometry,
  Color,
  type ColorRepresentation,
  DataTexture,
  DoubleSide,
  Group,
  LinearFilter,
  Mesh,
  MeshBasicMaterial,
  NotEqualStencilFunc,
  RedFormat,
  RepeatWrapping,
  ReplaceStencilOp,
  ShaderMaterial,
  Vector3,
} from "three";
import { ahead, type Footprint, freeShare, type Point } from "./level.ts";
import type { Theme } from "./themes.ts";

const RAYS = 512;
const FIRE_REACH = 7.5;
const reaches = new Uint8Array(RAYS);
const horizon = new DataTexture(reaches, RAYS, 1, RedFormat);
horizon.wrapS = RepeatWrapping;
horizon.magFilter = horizon.minFilter = LinearFilter;

const uniforms = {
  towardsSun: { value: new Vector3(-0.55, 0.95, 0.4).normalize() },
  sun: { value: new Color() },
  sky: { value: new Color() },
  murk: { value: new Color() },
  /** The viewer's x and z, and how far they see; 0 for no fog. */
  eye: { value: new Vector3() },
  horizon: { value: horizon },
};

let fires: { flames: readonly Vector3[]; strength: number } = { flames: [], strength: 0 };

const PLACE = `
  #include <skinning_pars_vertex>
  uniform vec3 towardsSun;
  void place(out vec3 world, out vec3 outward) {
    vec3 transformed = position, objectNormal = normal;
    #include <skinbase_vertex>
    #include <skinnormal_vertex>
    #include <skinning_vertex>
    world = (modelMatrix * vec4(transformed, 1.0)).xyz;
    outward = normalize(mat3(modelMatrix) * objectNormal);
  }`;

/** The material of everything solid. `tint` multiplies its colours, and raising `flash` washes it white. */
export function solid(tint = new Color(1, 1, 1), flash = { value: 0 }): ShaderMaterial {
  return new ShaderMaterial({
    uniforms: { ...uniforms, tint: { value: tint }, flash },
    vertexColors: true,
    vertexShader: `${PLACE}
      uniform vec3 sun, sky, eye, tint;
      uniform float flash;
      varying vec3 lit;
      varying vec2 fromEye;
      void main() {
        vec3 world, outward;
        place(world, outward);
        vec3 light = sky * (0.8 + 0.2 * outward.y) + sun * max(dot(outward, towardsSun), 0.0);
        lit = pow(mix(color.rgb * tint * light, vec3(1.0), flash), vec3(1.0 / 2.2));
        fromEye = world.xz - eye.xy;
        gl_Position = projectionMatrix * viewMatrix * vec4(world, 1.0);
      }`,
    fragmentShader: `
      uniform vec3 eye, murk;
      uniform sampler2D horizon;
      varying vec3 lit;
      varying vec2 fromEye;
      void main() {
        float hidden = 0.0;
        if (eye.z > 0.0) {
          float around = atan(fromEye.x, fromEye.y) / ${2 * Math.PI};
          float reach = textureLod(horizon, vec2(around, 0.5), 0.0).r * eye.z;
          hidden = smoothstep(reach - 0.2, reach + 1.4, length(fromEye));
        }
        gl_FragColor = vec4(mix(lit, murk + lit * 0.36, hidden), 1.0);
      }`,
  });
}

const scenic = solid();

// The stencil lets each pixel be darkened once, however many shadows cross it.
export const shadow = new ShaderMaterial({
  uniforms,
  transparent: true,
  depthWrite: false,
  stencilWrite: true,
  stencilRef: 1,
  stencilFunc: NotEqualStencilFunc,
  stencilZPass: ReplaceStencilOp,
  vertexShader: `${PLACE}
    void main() {
      vec3 world, outward;
      place(world, outward);
      world -= towardsSun * (world.y - 0.03) / towardsSun.y;
      gl_Position = projectionMatrix * viewMatrix * vec4(world, 1.0);
    }`,
  fragmentShader: "void main() { gl_FragColor = vec4(0.03, 0.05, 0.18, 0.3); }",
});

/** A solid that casts no shadow. */
export function flat(geometry: BufferGeometry): Mesh {
  return new Mesh(geometry, scenic);
}

/** A solid with its shadow. */
export function prop(geometry: BufferGeometry): Group {
  return new Group().add(flat(geometry), new Mesh(geometry, shadow));
}

/** For what gives light: rings, beams and trails. */
export function glow(color: ColorRepresentation, opacity: number): MeshBasicMaterial {
  const material = new MeshBasicMaterial({ color, opacity, transparent: true, depthWrite: false });
  material.side = DoubleSide;
  material.forceSinglePass = true;
  return material;
}

export function setLight(theme: Theme, flames: readonly Vector3[]): void {
  uniforms.sun.value.set(theme.sun);
  uniforms.sky.value.set(theme.sky);
  uniforms.murk.value.set(theme.murk).convertLinearToSRGB();
  fires = { flames, strength: theme.firelight };
}

/** Sets `tint` to what the fires multiply a colour by at a point. */
export function firelightAt(point: Vector3, tint: Color): Color {
  let heat = 0;
  for (const flame of fires.flames) heat += Math.max(1 - flame.distanceTo(point) / FIRE_REACH, 0) ** 2;
  return tint
    .setRGB(1, 0.38, 0.02)
    .multiplyScalar(heat * fires.strength)
    .addScalar(1);
}

/** Paints the firelight into something that stays put, so that it costs nothing to draw. */
export function bakeFirelight(geometry: BufferGeometry): BufferGeometry {
  const [positions, colors] = [geometry.getAttribute("position"), geometry.getAttribute("color")];
  const [point, tint] = [new Vector3(), new Color()];
  for (let corner = 0; corner < positions.count; corner++) {
    const { r, g, b } = firelightAt(point.fromBufferAttribute(positions, corner), tint);
    colors.setXYZ(corner, colors.getX(corner) * r, colors.getY(corner) * g, colors.getZ(corner) * b);
  }
  return geometry;
}

/** Dims what cannot be seen from `eye`. This is only the picture: the server decides who is in sight. */
export function setSight(eye: Point, range: number, screens: readonly Footprint[]): void {
  uniforms.eye.value.set(eye.x, eye.y, range);
  if (range === 0) return;
  for (let ray = 0; ray < RAYS; ray++) {
    reaches[ray] = 255 * freeShare(screens, eye, ahead(eye, ((ray + 0.5) / RAYS) * 2 * Math.PI, range));
  }
  horizon.needsUpdate = true;
}
